//! `invaria serve`: the playground.

mod access;
mod http;
mod job;

use std::io::{self, IsTerminal};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use clap::Args;
use invaria::Diagnostic;
use invaria::report::html;

use super::output::Output;
use super::{Exit, Session};
use access::Access;
use http::{Refusal, Request};
use job::Runner;

/// How often waiting threads look for an interrupt.
const POLL: Duration = Duration::from_millis(15);

/// Each example's title, language, command and text.
const GALLERY: [[&str; 4]; 7] = [
    ["Square root", "c", "infer", include_str!("gallery/root.c")],
    ["Division", "c", "verify", include_str!("gallery/divide.c")],
    ["Off by one", "c", "verify", include_str!("gallery/buffer.c")],
    ["Safe inputs", "c", "pre", include_str!("gallery/budget.c")],
    ["Drifting probe", "banal", "pre", include_str!("gallery/probe.ban")],
    ["Lift", "sting", "infer", include_str!("gallery/lift.in")],
    ["Falling stone", "table", "infer", include_str!("gallery/fall.csv")],
];

#[derive(Args)]
pub struct Serve {
    /// The port on 127.0.0.1 [default: any that is free]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// Only print the address, and open no browser
    #[arg(long)]
    no_open: bool,
    /// How long one analysis may take
    #[arg(long, value_name = "SECONDS", default_value_t = 10)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=3600))]
    time_limit: u64,
    /// How much memory one analysis may take, of which its stacks reserve up to 512
    #[arg(long, value_name = "MEGABYTES", default_value_t = 2048)]
    #[arg(value_parser = clap::value_parser!(u64).range(600..=1 << 20))]
    memory_limit: u64,
}

impl Serve {
    pub fn run(self, session: &Session) -> Result<Exit, Diagnostic> {
        let failed = |error| Diagnostic::new(format!("serving on port {}: {error}", self.port));
        self.listen(session).map(|()| Exit::Done).map_err(failed)
    }

    fn listen(&self, session: &Session) -> io::Result<()> {
        let style = [html::THEME, include_str!("playground.css")].concat();
        let (body, script) = (include_str!("playground.html"), include_str!("playground.js"));
        let page = &html::assemble("Playground", body, &style, script, &GALLERY)?;
        let runner = &Runner::new(self.time_limit, self.memory_limit, &session.deadline);
        let access = &Access::new()?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, self.port))?;
        listener.set_nonblocking(true)?;
        let bare = format!("http://{}/", listener.local_addr()?);
        let address = format!("{bare}{}/", access.token);
        let greeting = format!("The playground is at {address} (Ctrl-C ends it)\n");
        let greeted = Output::default().write(session, |out| out.write_all(greeting.as_bytes()));
        greeted.map_err(io::Error::other)?;
        if !self.no_open && io::stdout().is_terminal() {
            let mut open =
                Command::new(if cfg!(target_os = "macos") { "open" } else { "xdg-open" });
            // Other users can read the arguments of a process.
            open.arg(if access::KNOWS_OWNERS { bare } else { address });
            open.stdout(Stdio::null()).stderr(Stdio::null());
            // Without a browser, the printed address has to do.
            thread::spawn(move || open.status());
        }
        thread::scope(|scope| {
            while session.deadline.check().is_ok() {
                match listener.accept() {
                    // A connection that fails concerns only its client.
                    Ok((stream, _)) => {
                        drop(scope.spawn(move || answer(stream, access, page, runner)))
                    }
                    Err(_) => thread::sleep(POLL),
                }
            }
        });
        Ok(())
    }
}

fn answer(mut stream: TcpStream, access: &Access, page: &str, runner: &Runner) -> io::Result<()> {
    let request = Request::read(&mut stream);
    let route = |request: Request| match (&*request.method, access.admit(&request.path, &stream)) {
        (_, None) => {
            Err(Refusal::new("403 Forbidden", "open the address that `invaria serve` printed"))
        }
        ("GET", Some("/")) => Ok(("text/html", page.to_owned())),
        ("POST", Some("/run")) => {
            let job = serde_json::from_slice(&request.body).map_err(Refusal::malformed)?;
            Ok(("application/json", runner.run(&job).to_string()))
        }
        _ => Err(Refusal::new("404 Not Found", "there is no such page")),
    };
    match request.and_then(route) {
        Ok((kind, body)) => http::respond(stream, "200 OK", kind, &body),
        Err(Refusal { status, reason }) => http::respond(stream, status, "text/plain", &reason),
    }
}

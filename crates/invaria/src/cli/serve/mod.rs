//! `invaria serve`: the playground.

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

use super::{Exit, Session};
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
        let runner = &Runner::new(self.time_limit, &session.deadline);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, self.port))?;
        listener.set_nonblocking(true)?;
        let address = format!("http://{}/", listener.local_addr()?);
        println!("The playground is at {address} (Ctrl-C ends it)");
        if !self.no_open && io::stdout().is_terminal() {
            let mut open =
                Command::new(if cfg!(target_os = "macos") { "open" } else { "xdg-open" });
            open.arg(address).stdout(Stdio::null()).stderr(Stdio::null());
            // Without a browser, the printed address has to do.
            thread::spawn(move || open.status());
        }
        thread::scope(|scope| {
            while session.deadline.check().is_ok() {
                match listener.accept() {
                    // A connection that fails concerns only its client.
                    Ok((stream, _)) => drop(scope.spawn(move || answer(stream, page, runner))),
                    Err(_) => thread::sleep(POLL),
                }
            }
        });
        Ok(())
    }
}

fn answer(mut stream: TcpStream, page: &str, runner: &Runner) -> io::Result<()> {
    let route = |request: Request| match (&*request.method, &*request.path) {
        ("GET", "/") => Ok(("text/html", page.to_owned())),
        ("POST", "/run") => {
            let job = serde_json::from_slice(&request.body).map_err(Refusal::malformed)?;
            Ok(("application/json", runner.run(&job).to_string()))
        }
        _ => Err(Refusal::new("404 Not Found", "there is no such page")),
    };
    match Request::read(&mut stream).and_then(route) {
        Ok((kind, body)) => http::respond(stream, "200 OK", kind, &body),
        Err(Refusal { status, reason }) => http::respond(stream, status, "text/plain", &reason),
    }
}

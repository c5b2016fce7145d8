//! One request and one response on a connection, for the playground's own page only.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::Duration;

const MAX_HEAD: u64 = 64 << 10;
const MAX_BODY: usize = 1 << 20;
/// How long a client may stay silent.
const PATIENCE: Duration = Duration::from_secs(3);

pub struct Request {
    pub method: String,
    pub path: String,
    pub body: Vec<u8>,
}

pub struct Refusal {
    pub status: &'static str,
    pub reason: String,
}

impl Refusal {
    pub fn new(status: &'static str, reason: impl ToString) -> Refusal {
        Refusal { status, reason: reason.to_string() }
    }

    pub fn malformed(reason: impl ToString) -> Refusal {
        Refusal::new("400 Bad Request", reason)
    }
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Refusal {
        Refusal::new("408 Request Timeout", error)
    }
}

impl Request {
    pub fn read(stream: &mut TcpStream) -> Result<Request, Refusal> {
        stream.set_nonblocking(false)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.set_write_timeout(Some(PATIENCE))?;
        let port = stream.local_addr()?.port();
        let (mut input, mut head) = (BufReader::new(stream).take(MAX_HEAD), Vec::new());
        while !head.ends_with(b"\r\n\r\n") && input.read_until(b'\n', &mut head)? > 0 {}
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut parsed = httparse::Request::new(&mut headers);
        if parsed.parse(&head).map_err(Refusal::malformed)?.is_partial() {
            return Err(Refusal::malformed("the headers are too long, or cut short"));
        }
        let values = |name: &'static str| {
            let named =
                parsed.headers.iter().filter(move |own| own.name.eq_ignore_ascii_case(name));
            named.map(|header| String::from_utf8_lossy(header.value))
        };

        // The Host tells of a foreign name that resolves to loopback, the Origin of a foreign page.
        let is_ours = |host: &str| {
            let (name, given) = host.split_once(':').unwrap_or((host, "80"));
            ["127.0.0.1", "localhost"].contains(&name) && given == port.to_string()
        };
        if values("host").count() != 1
            || !values("host").all(|host| is_ours(&host))
            || !values("origin").all(|origin| origin.strip_prefix("http://").is_some_and(is_ours))
        {
            return Err(Refusal::new("403 Forbidden", "only the playground's own page may ask"));
        }

        let length = values("content-length").next().map_or(Ok(0), |length| length.parse());
        let length = length.map_err(Refusal::malformed)?;
        if length > MAX_BODY {
            let reason = format!("the playground takes at most {} MB", MAX_BODY >> 20);
            return Err(Refusal::new("413 Content Too Large", reason));
        }
        let mut body = vec![0; length];
        input.into_inner().read_exact(&mut body)?;
        let [method, path] = [parsed.method, parsed.path].map(|own| own.unwrap_or_default().into());
        Ok(Request { method, path, body })
    }
}

pub fn respond(mut stream: TcpStream, status: &str, kind: &str, body: &str) -> io::Result<()> {
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Type: {kind}; charset=utf-8\r\nContent-Length: {}\r\n\
         Connection: close\r\nCache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n\
         X-Frame-Options: DENY\r\n\r\n",
        body.len()
    );
    stream.write_all((head + body).as_bytes())?;
    stream.shutdown(Shutdown::Write)?;
    // Closing with a refused body unread would reset the connection before the client sees why.
    io::copy(&mut stream.take(64 * MAX_BODY as u64), &mut io::sink()).map(drop)
}

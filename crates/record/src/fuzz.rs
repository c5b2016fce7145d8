//! Damaged class files, messages, Perl and DWARF give no panic and no hang.
//!
//! Set `INVARIA_FUZZ_ROUNDS` for a longer run.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::sync::mpsc;
use std::{env, fs, thread};

use fastrand::Rng;
use invaria_base::{Scratch, Stop};
use invaria_trace::{Observer, Sample, Site, SiteId};

use crate::collect::Collector;
use crate::wire::{Form, Registry, Server};
use crate::{Log, Settings, java, perl};

/// Runs `round` with a log whose events go on to be collected.
pub fn rounds(mut round: impl FnMut(&mut Rng, &Log<'_>)) {
    struct Widths(Vec<usize>);

    impl Observer for Widths {
        fn declare(&mut self, site: Site) -> SiteId {
            self.0.push(site.point.scope.len());
            self.0.len() - 1
        }

        fn observe(&mut self, sample: Sample<'_>) -> Result<(), Stop> {
            assert_eq!(sample.values.len(), self.0[sample.site]);
            Ok(())
        }
    }

    let count = env::var("INVARIA_FUZZ_ROUNDS").map_or(200, |count| count.parse().unwrap());
    for seed in 0..count {
        let (settings, mut widths) = (Settings::default(), Widths(Vec::new()));
        let (sender, events) = mpsc::sync_channel(1 << 12);
        round(&mut Rng::with_seed(seed), &Log::new(&settings, sender));
        let mut collector = Collector::new(&settings, &mut widths);
        events.into_iter().flatten().for_each(|event| collector.take(event).unwrap());
        collector.finish();
    }
}

/// Changes a few of `bytes`.
pub fn damage(bytes: &mut [u8], random: &mut Rng) {
    for _ in 0..random.usize(1..8) {
        let at = random.usize(..bytes.len());
        let near = [0, 0x7f, 0xff, bytes[at].wrapping_add(1), bytes[at].wrapping_sub(1)];
        let others = [random.u8(..), bytes[random.usize(..bytes.len())]];
        bytes[at] = random.choice([&near[..], &others].concat()).unwrap();
    }
}

#[test]
fn class_files() {
    // The jar is not compressed, and what follows a class is passed over.
    let starts =
        (0..java::JAR.len()).filter(|&at| java::JAR[at..].starts_with(b"\xca\xfe\xba\xbe"));
    let classes: Vec<_> = starts.map(|start| &java::JAR[start..]).collect();
    let mut rewritten = 0;
    rounds(|random, log| {
        let at = random.usize(..classes.len());
        let mut class = classes[at].to_vec();
        class.truncate(class.len() - classes.get(at + 1).map_or(0, |next| next.len()));
        damage(&mut class, random);
        let question = [Form::Text(b"P"), Form::Text(b"file:/"), Form::Bytes(&class)];
        rewritten += java::Classes::default().load(&Registry::new(log), &question).iter().len();
    });
    assert!(rewritten > 0);
}

#[test]
fn perl_sources() {
    const WORDS: &str = "sub |sub f|f|{|}|(|)|\n|my |our |$x|@y|%z|$|@_|$_[1]|$_[99999999999999999999]\
        |shift| = |=>|,|;|#|é|$é|return |: lvalue|my ($self, $é) = @_;|sub {|sub f {";
    let (words, folder): (Vec<_>, _) = (WORDS.split('|').collect(), Scratch::new().unwrap());
    let (file, mut watched) = (folder.path().join("p.pl"), 0);
    rounds(|random, log| {
        let source: String = (0..40).map(|_| *random.choice(&words).unwrap()).collect();
        fs::write(&file, source).unwrap();
        let registry = Registry::new(log);
        for name in ["main::f", "main::é", "main::", "main::__ANON__"] {
            let question = [
                Form::Text(name.as_bytes()),
                Form::Text(file.as_os_str().as_encoded_bytes()),
                Form::Int(random.i64(-1..4)),
                Form::Bool(true),
                Form::Tuple(["$x", "", "é"].map(|name| Form::Text(name.as_bytes())).into()),
            ];
            watched += perl::sub(&registry, &question).iter().len();
        }
    });
    assert!(watched > 0);
}

#[test]
fn messages() {
    let tuple = |parts: &[Vec<u8>]| counted(b'(', parts.len(), &parts.concat());
    let texts = |texts: &[&str]| tuple(&Vec::from_iter(texts.iter().map(|own| text(own))));
    let mut start = Vec::new();
    for kind in ["record", "list", "set", "map", "text", "enum"] {
        let fields = texts(&["value", "next"]);
        start.extend(tuple(&[text("shape"), text(kind), text("T"), fields, texts(&[])]));
    }
    let (place, parameters) = ([text("p.py"), int(1), vec![b'T']].concat(), texts(&["self", "a"]));
    let function =
        [text("function"), text("T.f(a)"), text("T"), place, parameters, texts(&["g"]), texts(&[])];
    start.extend(counted(b'(', 9, &function.concat()));
    start.extend(tuple(&[text("loop"), int(0), int(5), texts(&["i", "a"])]));

    rounds(|random, log| {
        let mut bytes = start.clone();
        for _ in 0..30 {
            let mut parts = vec![int(0), int(random.i32(-2..4)), int(random.i32(0..3))];
            parts.extend((0..random.usize(..6)).map(|_| value(random, 3)));
            bytes.extend(tuple(&parts));
        }
        if random.bool() {
            damage(&mut bytes, random);
        }
        let folder = tempfile::tempdir().unwrap();
        let server = Server::open(folder.path(), &mut Command::new("true"), log.settings).unwrap();
        let mut stream = UnixStream::connect(folder.path().join("channel")).unwrap();
        thread::scope(|scope| {
            scope.spawn(|| server.serve(log));
            // A garbled stream is closed from the other end.
            let _ = stream.write_all(&bytes);
            server.close();
        });
    });
}

fn counted(tag: u8, count: usize, body: &[u8]) -> Vec<u8> {
    [&[tag][..], &(count as u32).to_le_bytes(), body].concat()
}

fn text(text: &str) -> Vec<u8> {
    counted(b'u', text.len(), text.as_bytes())
}

fn int(number: i32) -> Vec<u8> {
    counted(b'i', number as usize, &[])
}

/// Mostly small numbers and tuples, which pass for the shapes that were announced.
fn value(random: &mut Rng, depth: usize) -> Vec<u8> {
    match random.usize(..if depth == 0 { 6 } else { 11 }) {
        0 => vec![*random.choice(b"N.TF").unwrap()],
        1 => [&[b'g'][..], &random.u64(..).to_le_bytes()].concat(),
        2 => text(random.choice(["", "a", "password"]).unwrap()),
        3..6 => int(random.i32(-1..7)),
        _ => {
            let mut parts = vec![int(random.i32(0..7)), int(random.i32(0..3))];
            parts.truncate(random.usize(..8));
            parts.extend((0..random.usize(..5)).map(|_| value(random, depth - 1)));
            counted(b'(', parts.len(), &parts.concat())
        }
    }
}

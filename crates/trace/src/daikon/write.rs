//! Writes version 2 traces, with the declarations among the samples.

use std::io::{self, Write};

use invaria_base::Stop;
use invaria_logic::{Sort, Value, Var};

use super::escape;
use crate::{Observer, Point, PointKind, Role, Sample, Site, SiteId};

/// The observer that writes a `.dtrace` file.
///
/// Daikon reads the result if each exit starts with the variables of its entry, in their order,
/// and each parent is declared before the first sample of its child. It has no integers beyond
/// 64 bits, so those are written as missing.
pub struct Writer<W: Write> {
    out: W,
    sites: Vec<Layout>,
    /// The first failure, after which nothing is written.
    outcome: io::Result<()>,
}

/// The names as samples spell them. Constants have none.
struct Layout {
    name: String,
    variables: Vec<Option<String>>,
}

impl<W: Write> Writer<W> {
    /// Starts a trace in `out`, which should be buffered.
    pub fn new(mut out: W) -> Writer<W> {
        let outcome = out.write_all(b"decl-version 2.0\nvar-comparability implicit\n\n");
        Writer { out, sites: Vec::new(), outcome }
    }

    /// Flushes and returns the destination, unless a write failed.
    pub fn finish(mut self) -> io::Result<W> {
        self.outcome?;
        self.out.flush()?;
        Ok(self.out)
    }
}

impl<W: Write> Observer for Writer<W> {
    fn declare(&mut self, site: Site) -> SiteId {
        if self.outcome.is_ok() {
            self.outcome = declaration(&mut self.out, &site, &self.sites);
        }
        let point = &site.point;
        let sampled = |var| point.details(var).constant.is_none().then(|| spelled(point, var));
        let variables = point.scope.vars().map(sampled).collect();
        self.sites.push(Layout { name: escape(&point.name), variables });
        self.sites.len() - 1
    }

    fn observe(&mut self, sample: Sample<'_>) -> Result<(), Stop> {
        if self.outcome.is_ok() {
            self.outcome = record(&mut self.out, &self.sites[sample.site], sample);
        }
        Ok(())
    }
}

fn spelled(point: &Point, var: Var) -> String {
    declared_name(point.scope.name(var), var.sort)
}

fn declared_name(name: &str, sort: Sort) -> String {
    escape(&if sort.element().is_some() { name.replacen("[]", "[..]", 1) } else { name.into() })
}

fn declaration(
    out: &mut impl Write,
    Site { point, links }: &Site,
    earlier: &[Layout],
) -> io::Result<()> {
    let kind = match point.kind {
        PointKind::Plain | PointKind::Throw => "point",
        PointKind::Enter => "enter",
        PointKind::Exit => "subexit",
        PointKind::Object => "object",
        PointKind::Class => "class",
    };
    writeln!(out, "ppt {}\nppt-type {kind}", escape(&point.name))?;
    for (number, link) in (1..).zip(links) {
        writeln!(out, "parent parent {} {number}", escape(&link.parent))?;
    }
    // Daikon stops at a link to a variable that the parent does not have.
    let lacks = |parent: &str, name: String| {
        let name = Some(name);
        earlier.iter().any(|own| own.name == parent && !own.variables.contains(&name))
    };
    for var in point.scope.vars() {
        variable(out, point, var)?;
        let name = point.scope.name(var);
        for (number, link) in (1..).zip(links) {
            let parent = escape(&link.parent);
            if let Some((there, _)) = link.renamed.iter().find(|(_, here)| here == name) {
                writeln!(out, "  parent {parent} {number} {}", declared_name(there, var.sort))?;
            } else if belongs_to_receiver(point, var) && !lacks(&parent, spelled(point, var)) {
                writeln!(out, "  parent {parent} {number}")?;
            }
        }
    }
    writeln!(out)
}

fn belongs_to_receiver(point: &Point, var: Var) -> bool {
    let outer = |&var: &Var| Some(point.scope.var(point.details(var).enclosing? as usize));
    let mut chain = std::iter::successors(Some(var), outer).take(point.scope.len());
    chain.any(|var| ["this", "self", "$self"].contains(&point.scope.name(var)))
}

fn variable(out: &mut impl Write, point: &Point, var: Var) -> io::Result<()> {
    let details = point.details(var);
    let name = point.scope.name(var);
    let outer = details.enclosing.map(|outer| point.scope.var(outer as usize));
    let is_sequence = var.sort.element().is_some();
    writeln!(out, "variable {}", spelled(point, var))?;
    match outer {
        None if details.role == Role::Return => writeln!(out, "  var-kind return")?,
        None => writeln!(out, "  var-kind variable")?,
        Some(outer) => {
            if is_sequence && outer.sort.element().is_none() {
                writeln!(out, "  var-kind array")?;
            } else {
                let field = name.strip_prefix(point.scope.name(outer)).unwrap_or(name);
                let field = field.trim_start_matches(['.', '-', '>']);
                writeln!(out, "  var-kind field {}", escape(field))?;
            }
            writeln!(out, "  enclosing-var {}", spelled(point, outer))?;
        }
    }
    let (base, declared) = match var.sort.element().unwrap_or(var.sort) {
        Sort::Bool => ("boolean", "boolean"),
        Sort::Int => ("int", "int"),
        Sort::Real => ("double", "double"),
        Sort::String => ("java.lang.String", "java.lang.String"),
        _ => ("hashcode", "java.lang.Object"),
    };
    let brackets = if is_sequence { "[]" } else { "" };
    if is_sequence {
        writeln!(out, "  array 1")?;
    }
    let declared = escape(details.type_name.as_deref().unwrap_or(declared));
    let declared = if is_sequence { declared.trim_end_matches("[]") } else { &declared };
    writeln!(out, "  dec-type {declared}{brackets}\n  rep-type {base}{brackets}")?;
    if let Some(constant) = &details.constant {
        write!(out, "  constant ")?;
        value(out, constant)?;
        writeln!(out)?;
    }
    let flags = match details.role {
        Role::Parameter => " is_param",
        Role::ClassName => " synthetic classname",
        Role::Text => " synthetic to_string",
        Role::Variable | Role::Return => "",
    };
    let flags = format!("{flags}{}", if details.is_fixed { " nomod" } else { "" });
    if !flags.is_empty() || details.unordered {
        writeln!(out, "  flags{flags}{}", if details.unordered { " not_ordered" } else { "" })?;
    }
    let [group, index] = [details.group, details.index_group].map(|g| g.map_or(-1, i64::from));
    if is_sequence {
        writeln!(out, "  comparability {group}[{index}]")
    } else {
        writeln!(out, "  comparability {group}")
    }
}

fn record(out: &mut impl Write, layout: &Layout, sample: Sample<'_>) -> io::Result<()> {
    writeln!(out, "{}", layout.name)?;
    if let Some(call) = sample.call {
        // Daikon needs 31 bits. The high ones, which may tell processes apart, are mixed in.
        let nonce = call.wrapping_add((call >> 31).wrapping_mul(0x9e37_79b1)) & 0x7fff_ffff;
        writeln!(out, "this_invocation_nonce\n{nonce}")?;
    }
    for (at, (name, found)) in (0..).zip(layout.variables.iter().zip(sample.values)) {
        let Some(name) = name else { continue };
        out.write_all(name.as_bytes())?;
        out.write_all(b"\n")?;
        if let Some(found) = found.as_ref().filter(|found| is_writable(found)) {
            value(out, found)?;
            out.write_all(if sample.unmodified.contains(&at) { b"\n0\n" } else { b"\n1\n" })?;
        } else {
            out.write_all(b"nonsensical\n2\n")?;
        }
    }
    out.write_all(b"\n")
}

fn is_writable(value: &Value) -> bool {
    match value {
        Value::Int(number) => {
            number.to_i64().is_some() || number.is_positive() && number.bits() <= 64
        }
        Value::Array(_) | Value::Unknown => false,
        _ => true,
    }
}

fn value(out: &mut impl Write, found: &Value) -> io::Result<()> {
    match found {
        _ if !is_writable(found) => out.write_all(b"nonsensical"),
        Value::Int(number) => write!(out, "{number}"),
        Value::Real(number) => value(out, &number.to_f64().into()),
        Value::Text(text) => {
            out.write_all(b"\"")?;
            for unit in text.encode_utf16() {
                match u8::try_from(unit) {
                    Ok(byte @ (b'"' | b'\\')) => out.write_all(&[b'\\', byte])?,
                    Ok(byte @ b' '..=b'~') => out.write_all(&[byte])?,
                    _ => write!(out, "\\u{unit:04x}")?,
                }
            }
            out.write_all(b"\"")
        }
        Value::Sequence(items) => {
            out.write_all(b"[")?;
            for (at, item) in items.iter().enumerate() {
                out.write_all(if at > 0 { b" " } else { b"" })?;
                value(out, item)?;
            }
            out.write_all(b"]")
        }
        _ => write!(out, "{found}"),
    }
}

//! Reads `.decls` and `.dtrace` files: records of headers, declarations and samples, in any order.

use std::hash::BuildHasher;

use invaria_base::{Diagnostic, Stop};
use invaria_logic::{Sort, Value};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::chain::Chain;
use super::declaration::{Declaration, next_line};
use super::value::{Values, word};
use super::{unescape, variable_name};
use crate::union::common_sort;
use crate::{Observer, Patterns, PointKind, Sample, SiteId, Source};

/// Why a file was not read to its end. What came before has been passed on.
#[derive(Debug)]
pub enum Halt {
    /// The file is cut or malformed.
    Damaged(Diagnostic),
    /// The observer asked to stop.
    Stopped(Stop),
}

impl From<Diagnostic> for Halt {
    fn from(diagnostic: Diagnostic) -> Halt {
        Halt::Damaged(diagnostic)
    }
}

/// Reads the files of one run. Declarations hold for the files after them.
#[derive(Default)]
pub struct Reader {
    points: Patterns,
    variables: Patterns,
    layouts: Vec<Layout>,
    /// By name, and by the name as samples spell it.
    named: FxHashMap<Box<[u8]>, usize>,
    /// Whether the last header said that the comparability numbers mean nothing.
    ignores_groups: bool,
    values: Values,
    unmodified: Vec<u32>,
    samples: u64,
    /// The variables of all the points together.
    declared: usize,
    warnings: Vec<Diagnostic>,
    /// Where a sample first lacked a variable.
    gap: Option<Diagnostic>,
}

/// How the samples of one point are written.
struct Layout {
    name: String,
    /// Unless the point is left out.
    site: Option<SiteId>,
    fields: Vec<Field>,
    /// The most variables in any of its declarations.
    widest: usize,
    chains: Vec<Chain>,
    /// The last sample. The constants in it never change.
    row: Vec<Option<Value>>,
}

/// The three lines of one variable.
struct Field {
    name: String,
    /// The first line, as it is expected.
    heading: Box<[u8]>,
    sort: Sort,
    /// Its place in the row, unless it is left out.
    place: Option<u32>,
}

/// The most points in a run, and the most variables of all of them together.
const MAX_POINTS: usize = 200_000;
const MAX_DECLARED: usize = 4_000_000;

const MAX_WARNINGS: usize = 10;
const NONCE: &[u8] = b"this_invocation_nonce";

impl Reader {
    /// A reader of the chosen points and variables. The default reads all.
    pub fn choosing(points: Patterns, variables: Patterns) -> Reader {
        Reader { points, variables, ..Reader::default() }
    }

    /// Passes the declarations and samples of `source` to `observer`, the same for every file.
    pub fn read(&mut self, source: &mut Source, observer: &mut dyn Observer) -> Result<(), Halt> {
        while let Some(line) = source.line()? {
            let line = line.trim_ascii();
            if let Some(&layout) = self.named.get(line) {
                self.sample(layout, source, observer)?;
            } else if !line.is_empty() {
                let line = String::from_utf8_lossy(line).into_owned();
                self.other_record(&line, source, observer)?;
            }
        }
        Ok(())
    }

    /// The number of samples so far.
    pub fn samples(&self) -> u64 {
        self.samples
    }

    /// Where a sample first lacked one of its variables, which then counts as missing.
    pub fn gap(&self) -> Option<&Diagnostic> {
        self.gap.as_ref()
    }

    /// What was passed over.
    pub fn into_warnings(self) -> Vec<Diagnostic> {
        self.warnings
    }

    fn other_record(
        &mut self,
        line: &str,
        source: &mut Source,
        observer: &mut dyn Observer,
    ) -> Result<(), Halt> {
        let (keyword, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        match (keyword, rest.trim_start()) {
            _ if line.starts_with('#') || line.starts_with("//") => {}
            ("decl-version", "2.0") | ("input-language", _) => {}
            ("decl-version", version) => {
                Err(source.error(format!("version {version:.20} of the format is not known")))?
            }
            ("var-comparability", kind) => self.ignores_groups = kind != "implicit",
            ("VarComparability", "") => {
                self.ignores_groups = next_line(source)?.as_deref() != Some("implicit");
            }
            ("ListImplementors", "") => while next_line(source)?.is_some() {},
            ("ppt", name) => {
                self.declare(Declaration::version_2(name, source)?, source, observer)?
            }
            ("DECLARE", "") => self.declare(Declaration::version_1(source)?, source, observer)?,
            _ if let Some(&layout) = self.named.get(unescape(line).as_bytes()) => {
                self.sample(layout, source, observer)?;
            }
            _ if source.is_unterminated() => Err(source.error("the trace ends inside a record"))?,
            _ if line.contains(":::") => Err(source.error(format!(
                "the point `{line:.200}` is not declared; is a .decls file missing?"
            )))?,
            _ => Err(source.error(format!(
                "expected a declaration or the name of a point, found {:?}",
                format!("{line:.60}")
            )))?,
        }
        Ok(())
    }

    fn declare(
        &mut self,
        point: Declaration,
        source: &Source,
        observer: &mut dyn Observer,
    ) -> Result<(), Diagnostic> {
        let (mut site, places) = point.site(&self.variables, !self.ignores_groups);
        let number = self.named.get(point.name.as_bytes()).copied().unwrap_or(self.layouts.len());
        let earlier = self.layouts.get(number).map_or(&[][..], |layout| &layout.fields);
        let counted = self.layouts.get(number).map_or(0, |layout| layout.widest);
        let widest = counted.max(point.variables.len());
        self.declared += widest - counted;
        if number == MAX_POINTS || self.declared > MAX_DECLARED {
            return Err(source.error(format!(
                "more than {MAX_POINTS} points or {MAX_DECLARED} variables are declared"
            )));
        }
        // A chosen exit needs the values of its entry.
        let for_exit = site.point.kind == PointKind::Enter
            && self.points.admit(&format!("{}:::EXIT", site.point.owner()), true);
        let is_wanted = for_exit || self.points.admit(&point.name, true);
        let chains = if is_wanted { Chain::declare_all(&mut site.point) } else { Vec::new() };
        let row = vec![None; site.point.scope.len()];
        let site = is_wanted.then(|| observer.declare(site));
        let mut layout =
            Layout { name: point.name.clone(), site, fields: Vec::new(), widest, chains, row };

        let sorts: FxHashMap<_, _> = earlier.iter().map(|own| (&own.name, own.sort)).collect();
        for (own, place) in point.variables.iter().zip(places) {
            let place = place.filter(|_| is_wanted);
            let clashes =
                sorts.get(&own.name).is_some_and(|&old| common_sort(old, own.sort).is_none());
            if clashes && place.is_some() && self.warnings.len() < MAX_WARNINGS {
                self.warnings.push(source.error(format!(
                    "`{}` of `{}` changes its type here; only the values of its first type count",
                    own.name, point.name
                )));
            }
            match (&own.details.constant, place) {
                (None, _) => {
                    let heading = format!("{}\n", own.spelled).into_bytes().into();
                    layout.fields.push(Field {
                        name: own.name.clone(),
                        heading,
                        sort: own.sort,
                        place,
                    });
                }
                (constant, Some(place)) => layout.row[place as usize] = constant.clone(),
                _ => {}
            }
        }
        match self.layouts.get_mut(number) {
            Some(earlier) => *earlier = layout,
            None => self.layouts.push(layout),
        }
        for name in [&point.name, &point.spelled] {
            self.named.insert(name.as_bytes().into(), number);
        }
        Ok(())
    }

    /// Reads what follows the name of a point.
    fn sample(
        &mut self,
        layout: usize,
        source: &mut Source,
        observer: &mut dyn Observer,
    ) -> Result<(), Halt> {
        let Layout { name, site, fields, chains, row, .. } = &mut self.layouts[layout];
        let cut =
            |source: &Source| source.error(format!("the trace ends inside a sample of `{name}`"));
        let wrong = |source: &Source, wanted: String, found: String| {
            if source.is_unterminated() {
                return cut(source);
            }
            source.error(format!("expected {wanted} in a sample of `{name}`, found {found}"))
        };
        observer.locate(source.name(), source.line_number()).map_err(Halt::Stopped)?;
        let mut call = None;
        self.unmodified.clear();
        let mut fields = fields.iter();
        loop {
            let field = fields.as_slice().first();
            if !field.is_some_and(|field| source.skip(&field.heading, 1)) {
                match (source.line()?.map(<[u8]>::trim_ascii), field) {
                    (None | Some(b""), None) => break,
                    (None, Some(_)) => Err(cut(source))?,
                    (Some(NONCE), _) if call.is_none() => {
                        let Some(nonce) = source.line()?.map(<[u8]>::trim_ascii) else {
                            Err(cut(source))?
                        };
                        call = Some(
                            word(nonce).map_or_else(|| FxBuildHasher.hash_one(nonce), |n| n as u64),
                        );
                        continue;
                    }
                    (Some(line), Some(field)) if field.is_named(line) => {}
                    // Kvasir leaves out a variable now and then.
                    (Some(line), Some(field))
                        if let Some(absent) = absent(fields.as_slice(), line) =>
                    {
                        let places = fields.by_ref().take(absent).filter_map(|own| own.place);
                        places.for_each(|place| row[place as usize] = None);
                        self.gap.get_or_insert_with(|| {
                            source.error(format!(
                                "a sample of `{name}` lacks `{}`, which counts as missing",
                                field.name
                            ))
                        });
                    }
                    (Some(line), _) => {
                        let wanted = field
                            .map_or("an empty line".into(), |field| format!("`{}`", field.name));
                        let found = shown(line);
                        Err(wrong(source, wanted, found))?
                    }
                }
            }
            let Some(field) = fields.next() else { break };
            let Some(text) = source.line()? else { Err(cut(source))? };
            let value = match field.place {
                Some(_) => self.values.read(text, field.sort).map_err(|_| shown(text)),
                None => Ok(None),
            };
            let mut value = value.map_err(|found| wrong(source, field.expected_value(), found))?;
            if !source.skip(b"1\n", 1) {
                match source.line()?.map(<[u8]>::trim_ascii) {
                    Some(b"1") => {}
                    Some(b"0") => self.unmodified.extend(field.place),
                    Some(b"2") => value = None,
                    Some(line) => {
                        let found = shown(line);
                        Err(wrong(source, "a modified bit (0, 1 or 2)".into(), found))?
                    }
                    None => Err(cut(source))?,
                }
            }
            if let Some(place) = field.place {
                row[place as usize] = value;
            }
        }
        self.samples += 1;
        let Some(site) = *site else { return Ok(()) };
        chains.iter().for_each(|chain| chain.gather(row));
        observer
            .observe(Sample { site, call, values: row, unmodified: &self.unmodified })
            .map_err(Halt::Stopped)
    }
}

/// How many of `fields` a sample leaves out, if it goes on with `line`.
fn absent(fields: &[Field], line: &[u8]) -> Option<usize> {
    let name = variable_name(&String::from_utf8_lossy(line));
    let later =
        || fields.iter().position(|own| own.name == name || line == own.heading.trim_ascii_end());
    if line.is_empty() { Some(fields.len()) } else { later() }
}

impl Field {
    fn is_named(&self, line: &[u8]) -> bool {
        line == self.heading.trim_ascii_end()
            || variable_name(&String::from_utf8_lossy(line)) == self.name
    }

    fn expected_value(&self) -> String {
        let kind = match self.sort {
            Sort::Bool => "a truth value",
            Sort::Int => "an integer",
            Sort::Real => "a number",
            Sort::String => "a string",
            Sort::Pointer => "an address",
            Sort::Sequence(_) | Sort::Array(_) => &format!(
                "an array of the declared type, with at most {} elements,",
                crate::MAX_ELEMENTS
            ),
        };
        format!("{kind} for `{}`", self.name)
    }
}

/// The start of a line, fit for a message.
fn shown(line: &[u8]) -> String {
    format!("{:?}", format!("{:.60}", String::from_utf8_lossy(line)))
}

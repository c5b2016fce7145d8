//! Initializers, flattened to one assignment for each value that they give.

use rustc_hash::FxHashSet;

use super::{Parsed, Parser};
use crate::c::lexer::{Class, Span};
use crate::c::tree::{Expr, ExprKind, ObjectId};
use crate::c::types::{Kind, Length};

/// The most values in the initializers and strings of one translation unit.
const MAX_VALUES: usize = 500_000;

/// An aggregate that is being filled, and the number of its next part.
#[derive(Clone)]
struct Level {
    whole: Expr,
    next: u64,
}

/// The aggregate that `part` is a part of, and its number there.
fn position(part: &Expr) -> Option<(&Expr, i64)> {
    match &part.kind {
        ExprKind::Member(whole, number) => Some((whole, *number as i64)),
        ExprKind::Index(whole, index) => match &index.kind {
            ExprKind::Int(number) => Some((whole, number.to_i64()?)),
            _ => None,
        },
        _ => None,
    }
}

/// The numbers of the parts that lead to `part`.
fn path(part: &Expr) -> Vec<i64> {
    position(part).map_or(Vec::new(), |(whole, number)| [path(whole), vec![number]].concat())
}

impl Parser<'_> {
    /// Reads the initializer of `id`, which may give the length of an array.
    pub(super) fn initializer(&mut self, id: ObjectId, at: usize) -> Parsed<Vec<Expr>> {
        let mut out = Vec::new();
        let mut target = self.object(id, Span { start: at, end: at + 1 });
        target.ty = target.ty.unqualified();
        let length = self.initialize(target, &mut out)?;
        if let Kind::Array(_, own @ Length::Open) = &mut self.tree.objects[id].ty.kind {
            *own = Length::Fixed(length);
        }
        self.surviving(out)
    }

    /// Returns the number of parts that were given.
    fn initialize(&mut self, target: Expr, out: &mut Vec<Expr>) -> Parsed<u64> {
        let is_text = target.ty.element().integer().is_some() && target.ty.is_array();
        if is_text && self.token().class == Class::String {
            return self.initialize_text(target, out);
        } else if !self.eat("{") {
            let value = self.assignment()?;
            out.push(self.assign(target, value)?);
            return Ok(1);
        }
        let is_flat = matches!(&target.ty.kind, Kind::Array(item, _) if !item.is_array());
        let length = if self.peek() == "}" {
            0
        } else if target.ty.is_scalar() || is_text && is_flat && self.token().class == Class::String
        {
            self.nested(|parser| parser.initialize(target, out))?
        } else {
            self.nested(|parser| parser.initialize_parts(target, out))?
        };
        self.eat(",");
        self.expect("}")?;
        Ok(length)
    }

    fn initialize_text(&mut self, target: Expr, out: &mut Vec<Expr>) -> Parsed<u64> {
        let (units, _) = self.string()?;
        self.spell(&units, target, out)
    }

    /// Assigns the characters of a string to an array, and returns their number with the final 0.
    pub(super) fn spell(&mut self, units: &[u32], whole: Expr, out: &mut Vec<Expr>) -> Parsed<u64> {
        let mut level = Level { whole, next: 0 };
        for &unit in units {
            let Some(part) = self.part(&mut level) else { break };
            self.count_value()?;
            let unit =
                Expr::new(ExprKind::Int(unit.into()), self.machine.word(false).into(), part.span);
            out.push(self.assign(part, unit)?);
            level.next += 1;
        }
        Ok(units.len() as u64 + 1)
    }

    /// The next part of `level`, unless it is full.
    fn part(&self, level: &mut Level) -> Option<Expr> {
        let (whole, span) = (Box::new(level.whole.clone()), level.whole.span);
        if let Kind::Array(element, length) = &level.whole.ty.kind {
            let index =
                Expr::new(ExprKind::Int(level.next.into()), self.machine.word(true).into(), span);
            let part = ExprKind::Index(whole, Box::new(index));
            let is_full = matches!(length, Length::Fixed(length) if level.next >= *length);
            return (!is_full).then(|| Expr::new(part, element.unqualified(), span));
        }
        let fields = &self.tree.types.record(&level.whole.ty)?.fields;
        loop {
            let field = fields.get(level.next as usize)?;
            if !(field.is_bit_field && field.name.is_empty()) {
                let part = ExprKind::Member(whole, level.next as usize);
                return Some(Expr::new(part, field.ty.unqualified(), span));
            }
            level.next += 1;
        }
    }

    fn step(&self, level: &mut Level) {
        let is_union = self.tree.types.record(&level.whole.ty).is_some_and(|own| own.is_union);
        level.next = if is_union { u32::MAX.into() } else { level.next + 1 };
    }

    /// Reads the list inside braces. Inner aggregates may leave out their own braces.
    fn initialize_parts(&mut self, whole: Expr, out: &mut Vec<Expr>) -> Parsed<u64> {
        let (mut levels, mut length) = (vec![Level { whole, next: 0 }], 0);
        while self.peek() != "}" {
            let repeats = self.designators(&mut levels)?;
            let (start, place) = (self.at, levels.clone());
            for repeat in 0..repeats {
                (self.at, levels) = (start, place.clone());
                levels[place.len() - 1].next += repeat;
                let known = out.len();
                self.count_value()?;
                self.initialize_next(&mut levels, out)?;
                let acts = |own: &Expr| own.operands().last().is_some_and(|value| !value.pure);
                if repeats > 1 && out[known..].iter().any(acts) {
                    return Err(self.unsupported(start, "an effect in the value of a range"));
                }
                length = length.max(levels[0].next + u64::from(levels.len() > 1));
            }
            if !self.eat(",") {
                break;
            }
        }
        Ok(length)
    }

    /// Moves `levels` to the part that is designated, and returns how many get the value.
    fn designators(&mut self, levels: &mut Vec<Level>) -> Parsed<u64> {
        let (start, mut repeats) = (self.at, 1);
        while matches!(self.peek(), "." | "[") || self.at == start && self.ahead(1) == ":" {
            let at = self.at;
            if repeats > 1 {
                return Err(self.unsupported(at, "a designator after a range"));
            } else if at == start {
                levels.truncate(1);
            } else {
                self.descend(levels)?;
            }
            let last = levels.len() - 1;
            if self.eat("[") {
                let first = self.constant()?;
                let end = if self.eat("...") { self.constant()? } else { first.clone() };
                self.expect("]")?;
                let (Some(first @ 0..), Some(end)) = (first.to_i64(), end.to_i64()) else {
                    return Err(self.error_at(at, "this index is outside the array"));
                };
                (levels[last].next, repeats) =
                    (first as u64, end.abs_diff(first).saturating_add(1));
            } else {
                self.eat(".");
                let name = self.name()?;
                let path = self.field_path(&levels[last].whole.ty, name, at)?;
                for (depth, field) in path.into_iter().enumerate() {
                    if depth > 0 {
                        self.descend(levels)?;
                    }
                    levels[last + depth].next = field as u64;
                }
            }
        }
        if self.at > start && !self.eat("=") {
            self.eat(":");
        }
        Ok(repeats)
    }

    fn descend(&self, levels: &mut Vec<Level>) -> Parsed<()> {
        let whole = levels.last_mut().and_then(|level| self.part(level));
        let whole = whole.ok_or_else(|| self.error_at(self.at, "there is no such part"))?;
        levels.push(Level { whole, next: 0 });
        Ok(())
    }

    fn count_value(&mut self) -> Parsed<()> {
        self.values += 1;
        if self.values > MAX_VALUES {
            let what = format!("more than {MAX_VALUES} initial values in one file");
            return Err(self.unsupported(self.at, &what));
        }
        Ok(())
    }

    /// The assignments in `all` that no later one overrides. A bare part there stands for its zeroing.
    fn surviving(&self, all: Vec<Expr>) -> Parsed<Vec<Expr>> {
        let (mut set, mut entered) = (FxHashSet::default(), FxHashSet::default());
        let mut kept = Vec::new();
        for own in all.into_iter().rev() {
            let target =
                if let ExprKind::Assign(target, _) = &own.kind { Some(&**target) } else { None };
            let path = path(target.unwrap_or(&own));
            if (0..=path.len()).any(|length| set.contains(&path[..length])) {
                continue;
            } else if target.is_some() && entered.contains(&path) {
                // Compilers differ on whether the rest of the copy stays.
                return Err(
                    self.unsupported(own.span.end - 1, "overriding part of a copied struct")
                );
            }
            entered.extend((0..path.len()).map(|length| path[..length].to_vec()));
            set.insert(path);
            kept.extend(target.is_some().then_some(own));
        }
        kept.reverse();
        Ok(kept)
    }

    /// Reads one value, for the first part from `levels` on that can take it.
    fn initialize_next(&mut self, levels: &mut Vec<Level>, out: &mut Vec<Expr>) -> Parsed<()> {
        let mut value = None;
        loop {
            // An array of empty structs never takes the value.
            self.spend(1)?;
            let last = levels.len() - 1;
            let Some(part) = self.part(&mut levels[last]) else {
                if last == 0 {
                    // Compilers warn of a value too many, and drop it.
                    return match value {
                        Some(_) => Ok(()),
                        None if self.peek() == "{" => self.skip_brackets(),
                        None => self.assignment().map(drop),
                    };
                }
                levels.pop();
                self.step(&mut levels[last - 1]);
                continue;
            };
            let is_string = value.is_none() && self.token().class == Class::String;
            let is_text = matches!(&part.ty.kind, Kind::Array(item, _) if item.integer().is_some());
            if value.is_none() && self.peek() == "{" || is_string && is_text {
                out.push(part.clone());
                self.initialize(part, out)?;
            } else if is_string && !part.ty.is_scalar() {
                levels.push(Level { whole: part, next: 0 });
                continue;
            } else {
                let given = value.take().map_or_else(|| self.assignment(), Ok)?;
                let is_copy = !part.ty.is_array() && self.tree.types.alike(&part.ty, &given.ty);
                if !(part.ty.is_scalar() || is_copy && !given.ty.is_array()) {
                    levels.push(Level { whole: part, next: 0 });
                    value = Some(given);
                    continue;
                }
                out.push(self.assign(part, given)?);
            }
            self.step(&mut levels[last]);
            return Ok(());
        }
    }
}

//! Models of the C library.

use std::ops::Range;

use invaria_logic::{Op, Term};
use invaria_program::CheckKind;

use super::access::Source;
use super::call::Argument;
use super::float::{floor, real, truncate};
use super::value::{Pointer, Value};
use super::{Lowering, between};
use crate::c::lexer::Span;
use crate::c::memory::{CellId, Fate, Origin, Target, Targets};
use crate::c::tree::{Body, Expr, ExprKind, Object, Routine, RoutineId};
use crate::c::types::{Kind, Precision, Type};

/// Functions that keep no pointer, call nothing back, and write only to the arguments listed.
fn written_arguments(name: &str) -> Option<Range<usize>> {
    Some(match name.trim_start_matches("__isoc99_") {
        "printf" | "fprintf" | "dprintf" | "vprintf" | "vfprintf" | "puts" | "fputs"
        | "putchar" | "putc" | "fputc" | "getc" | "fgetc" | "getchar" | "ungetc" | "perror"
        | "fflush" | "fwrite" | "write" | "fopen" | "fdopen" | "fclose" | "open" | "close"
        | "feof" | "ferror" | "fseek" | "ftell" | "rewind" | "remove" | "unlink" | "atoi"
        | "atol" | "atoll" | "atof" | "getenv" | "strcmp" | "strncmp" | "strcasecmp"
        | "strncasecmp" | "strnlen" | "strchr" | "strrchr" | "strstr" | "strpbrk" | "strspn"
        | "strcspn" | "strdup" | "strndup" | "strerror" | "memcmp" | "memchr" | "srand"
        | "clock" | "isalpha" | "isdigit" | "isalnum" | "isspace" | "isupper" | "islower"
        | "tolower" | "toupper" | "isprint" | "ispunct" | "isxdigit" | "iscntrl" | "isgraph"
        | "isblank" | "prefetch" | "nan" | "nanf" | "pow" | "exp" | "log" | "log2" | "log10"
        | "sin" | "cos" | "tan" | "asin" | "acos" | "atan" | "atan2" | "fmod" | "hypot"
        | "cbrt" => 0..0,
        "sprintf" | "snprintf" | "vsprintf" | "vsnprintf" | "strcpy" | "strncpy" | "strcat"
        | "strncat" | "stpcpy" | "mempcpy" | "fgets" | "fread" | "time" | "bzero" => 0..1,
        "read" | "strtol" | "strtoul" | "strtoll" | "strtoull" | "strtod" | "strtof" | "frexp"
        | "modf" | "clock_gettime" => 1..2,
        "scanf" => 1..usize::MAX,
        "fscanf" | "sscanf" => 2..usize::MAX,
        _ => return None,
    })
}

/// Whether `name` is one of the C library's functions that have a model here.
pub fn is_modelled(name: &str) -> bool {
    const OTHERS: &str = "abs labs llabs imaxabs rand random lrand48 strlen malloc alloca calloc realloc free \
        memcpy memmove memset sqrt fmin fmax fabs floor ceil trunc round";
    let is_listed = |name: &str| OTHERS.split(' ').any(|own| own == name);
    written_arguments(name).is_some()
        || name.starts_with("__builtin_")
        || is_listed(name)
        || name.strip_suffix(['f', 'l']).is_some_and(is_listed)
}

/// Functions after which a callback may run at any moment.
const CONCURRENT: [&str; 9] = [
    "pthread_create",
    "thrd_create",
    "clone",
    "timer_create",
    "signal",
    "bsd_signal",
    "sysv_signal",
    "sigaction",
    "sigset",
];

/// Functions after which any use of a stream may change memory of the program.
const BUFFERING: [&str; 7] = [
    "setbuf",
    "setvbuf",
    "setbuffer",
    "fmemopen",
    "open_memstream",
    "open_wmemstream",
    "fopencookie",
];

/// Whether `object` is one of the standard streams, which are not null unless the program sets them.
pub fn is_stream(object: &Object) -> bool {
    let is_named = matches!(&*object.name, "stdin" | "stdout" | "stderr");
    is_named && !object.is_defined && !object.address_taken && object.ty.pointee().is_some()
}

/// Which argument is the format, for `printf` and its kin.
fn format_argument(name: &str) -> Option<usize> {
    Some(match name.strip_suffix("printf")?.trim_start_matches('v') {
        "" => 0,
        "sn" => 2,
        _ => 1,
    })
}

impl Lowering<'_, '_> {
    /// The literal that `target` is, if it is one.
    fn literal(&self, target: &Target) -> Option<&Object> {
        let Target::Cell(cell) = *target else { return None };
        let Origin::Object(id) = self.memory.cells[cell].origin else { return None };
        Some(&self.tree.objects[id]).filter(|own| own.name.is_empty() && own.is_static)
    }

    /// Whether `format` may hold a conversion that `is_wanted`, by its modifiers and what follows those.
    fn may_convert(&self, format: &Argument, is_wanted: fn(&str, &str) -> bool) -> bool {
        let character = |assignment: &Expr| {
            let ExprKind::Assign(_, value) = &assignment.kind else { return None };
            Some(char::from(self.tree.types.constant(value)?.to_i64()? as u8))
        };
        let is_modifier = |own: char| own.is_ascii_digit() || "$#-+ '.*hlLqjzZtI".contains(own);
        let fits = |text: &str| {
            let rest = text.trim_start_matches(is_modifier);
            is_wanted(&text[..text.len() - rest.len()], rest)
        };
        format.value.targets().iter().any(|target| {
            let literal = self.literal(target).filter(|own| own.ty.element().constant);
            let text: Option<String> =
                literal.and_then(|own| own.initializer.iter().map(character).collect());
            text.is_none_or(|text| text.split('%').skip(1).any(fits))
        })
    }

    /// Forgets the variables that the program only declares, such as `signgam` and `timezone`.
    fn clobber_library_variables(&mut self) {
        let is_foreign = |&root: &CellId| matches!(self.memory.cells[root].origin, Origin::Object(id) if !self.tree.objects[id].is_defined);
        let roots = self.memory.roots_that(Fate::Escaped).filter(is_foreign);
        self.clobber(&roots.map(Target::Within).collect());
    }

    /// Whether the program's own declaration of `routine` lets it write where the C library's
    /// function of that name does not.
    fn is_namesake(&self, routine: &Routine, written: &Range<usize>) -> bool {
        let parameters = routine.ty.signature().and_then(|own| own.parameters.as_deref());
        let is_writable =
            |ty: &Type| !ty.constant && !self.is_file(ty) && self.tree.types.size(ty) != Some(1);
        let mut others =
            parameters.into_iter().flatten().enumerate().filter(|(at, _)| !written.contains(at));
        !routine.is_system && others.any(|(_, ty)| ty.pointee().is_some_and(is_writable))
    }

    fn is_file(&self, ty: &Type) -> bool {
        self.tree
            .types
            .record(ty)
            .is_some_and(|own| own.tag.ends_with("FILE") || own.tag == "__file")
    }

    pub(super) fn note_concurrency(&mut self, id: RoutineId) {
        if CONCURRENT.contains(&&*self.tree.routines[id].name) {
            let was_concurrent = std::mem::replace(&mut self.memory.is_concurrent, true);
            self.memory.learn(!was_concurrent);
        }
    }

    /// The `n` of `sqrt(n)`, if that is an integer.
    pub(super) fn integer_under_root<'e>(&self, expr: &'e Expr) -> Option<&'e Expr> {
        let (id, [argument]) = expr.as_call()? else { return None };
        let routine = &self.tree.routines[id];
        let ExprKind::Cast(n) = &argument.kind else { return None };
        let is_root = routine.name == "sqrt" && matches!(routine.body, Body::Missing);
        (is_root && n.ty.integer().is_some()).then_some(n)
    }

    /// The result of a call, if the function belongs to the C library.
    pub(super) fn library(
        &mut self,
        id: RoutineId,
        arguments: &[Argument],
        ty: &Type,
        span: Span,
    ) -> Option<Value> {
        let routine = &self.tree.routines[id];
        let name = routine.name.trim_start_matches("__builtin_");
        self.note_concurrency(id);
        let written = written_arguments(name);
        if written.as_ref().is_some_and(|written| self.is_namesake(routine, written)) {
            return None;
        }
        for argument in arguments {
            if name != "fflush" && argument.ty.pointee().is_some_and(|own| self.is_file(own)) {
                self.check(CheckKind::Bounds, argument.value.is_true(), span);
            }
        }
        let modelled = match ty.kind {
            Kind::Float(precision) => {
                self.mathematics(name, arguments, ty, precision).map(Value::Number)
            }
            _ => self.modelled(name, arguments, ty, span),
        };
        let may_use_stream = modelled.is_none() || name.contains("getc");
        let buffers = |own: &Routine| own.is_used && BUFFERING.contains(&&*own.name);
        if may_use_stream
            && *self.buffers.get_or_insert_with(|| self.tree.routines.iter().any(buffers))
        {
            self.run_unknown_code();
        }
        if modelled.is_some() {
            return modelled;
        } else if written.is_none() && !routine.is_system && name == routine.name {
            return None;
        }
        let mut given: Targets = arguments.iter().flat_map(|own| own.value.targets()).collect();
        let mut result = self.arbitrary(ty, false, Source::Unmodelled);
        match written {
            Some(written) => {
                let reads = name.ends_with("scanf");
                let format = if reads { Some(written.start - 1) } else { format_argument(name) };
                let has = |is_wanted: fn(&str, &str) -> bool| {
                    let format = format.and_then(|at| arguments.get(at));
                    format.is_some_and(|own| self.may_convert(own, is_wanted))
                };
                let counting = format.filter(|_| !reads && has(|_, rest| rest.starts_with('n')));
                let is_wide = has(|modifiers, rest| {
                    rest.starts_with(['S', 'C'])
                        || modifiers.ends_with('l') && rest.starts_with(['s', 'c', '['])
                });
                let writes_one = reads && !is_wide
                    || name.starts_with("strto")
                    || matches!(name, "time" | "frexp" | "modf");
                // An address that is printed into a string may be read back.
                match has(|_, rest| rest.starts_with('p')) {
                    true if reads => drop(given.insert(Target::Foreign)),
                    true if !written.is_empty() => self.memory.escape(&given),
                    _ => {}
                }
                for (number, argument) in arguments.iter().enumerate() {
                    match written.contains(&number) {
                        true => self.lend_to_write(argument, writes_one, &given, span),
                        false => self.lend_to_read(name, argument, span),
                    }
                    if let Value::Pointer(pointer) = &argument.value
                        && counting.is_some_and(|format| number > format)
                    {
                        // What a `va_list` holds has escaped.
                        if name.starts_with('v') {
                            self.run_unknown_code()
                        } else {
                            self.clobber_bytes(pointer)
                        }
                    }
                }
            }
            // Any other function may use what an earlier one was given.
            None if given.is_empty() => {
                let only_computes =
                    matches!(ty.kind, Kind::Float(_)) || routine.name.starts_with("__");
                if only_computes {
                    self.clobber_library_variables()
                } else {
                    self.run_unknown_code()
                }
            }
            None => {
                let valid = self.doubt();
                self.check(CheckKind::Bounds, valid, span);
                self.hand_over(arguments);
                return Some(result);
            }
        }
        if let Value::Pointer(pointer) = &mut result {
            let is_inside = name.starts_with("str") && !name.ends_with("dup")
                || name.starts_with("mem")
                || matches!(name, "fgets" | "stpcpy");
            pointer.targets = if is_inside { given } else { Targets::new() };
            pointer.targets.insert(Target::Opaque);
        }
        Some(result)
    }

    /// Lets a function that keeps no pointer read through `argument`.
    fn lend_to_read(&mut self, name: &str, argument: &Argument, span: Span) {
        let (Value::Pointer(pointer), Some(pointee)) = (&argument.value, argument.ty.pointee())
        else {
            return;
        };
        if matches!(name, "mempcpy" | "write" | "fwrite") {
            // The pointers among these bytes may come back.
            if !self.element_behind(pointer).is_some_and(|own| own.is_arithmetic()) {
                self.blurred(&pointer.targets);
            }
        }
        if self.tree.types.record(pointee).is_some() {
            return;
        }
        // A literal ends in a 0, and only these functions read on from there.
        let is_counted = name.starts_with("mem") || name.ends_with("write");
        let is_literal = pointer.targets.iter().all(|target| self.literal(target).is_some());
        let valid = if is_literal && !is_counted {
            self.is_valid(pointer, Term::int(1))
        } else {
            Term::FALSE
        };
        if valid != Term::TRUE {
            let valid = Term::any([valid, self.doubt()]);
            self.check(CheckKind::Bounds, valid, span);
        }
    }

    /// Lets it write there: any number of bytes, or `just_one` value unless that is text.
    fn lend_to_write(&mut self, argument: &Argument, just_one: bool, given: &Targets, span: Span) {
        let (Value::Pointer(pointer), Some(pointee)) = (&argument.value, argument.ty.pointee())
        else {
            return;
        };
        if !just_one || !pointee.is_scalar() || self.tree.types.size(pointee) == Some(1) {
            let valid = match self.tree.types.record(pointee) {
                Some(_) => self.is_valid(pointer, Term::int(1)),
                None => self.doubt(),
            };
            self.check(CheckKind::Bounds, valid, span);
            return self.clobber_bytes(pointer);
        }
        let skipped = self.split(!pointer.is_null());
        let valid = self.is_valid(pointer, Term::int(1));
        self.check(CheckKind::Bounds, valid, span);
        let mut value = self.arbitrary(pointee, false, Source::Unmodelled);
        if let Value::Pointer(end) = &mut value {
            end.targets = given - &pointer.targets;
            end.targets.insert(Target::Opaque);
        }
        let place = self.pointee(pointer.clone(), pointee);
        self.write(&place, value);
        self.enter(skipped);
    }

    fn modelled(
        &mut self,
        name: &str,
        arguments: &[Argument],
        ty: &Type,
        span: Span,
    ) -> Option<Value> {
        let number = |at: usize| {
            Some(arguments.get(at).filter(|own| own.ty.integer().is_some())?.value.term())
        };
        let pointer = |at: usize| {
            Some(
                arguments.get(at).filter(|own| own.ty.pointee().is_some())?.value.clone().pointer(),
            )
        };
        let untyped = Type::VOID.pointer();
        let result: Pointer = match name {
            "abs" | "labs" | "llabs" | "imaxabs" => {
                let exact = Term::app(Op::Abs, [number(0)?]);
                return Some(Value::Number(self.result(exact, ty.integer()?, span)));
            }
            "rand" | "random" | "lrand48" => {
                let high = ty.integer()?.range().high.min(i32::MAX.into());
                return Some(Value::Number(self.some_integer(between(0, high))));
            }
            "getchar" | "getc" | "fgetc" => {
                return Some(Value::Number(self.some_integer(between(-1, 255))));
            }
            "strlen" => {
                let length = self.string_length(pointer(0)?, span);
                return Some(Value::Number(self.wrap(length, ty.integer()?)));
            }
            "unreachable" => {
                self.check(CheckKind::Assert, Term::FALSE, span);
                Pointer::null()
            }
            "malloc" | "alloca" => self.allocate(name, number(0)?, span),
            "calloc" => self.allocate(name, number(0)? * number(1)?, span),
            "realloc" => self.reallocate(pointer(0)?, number(1)?, span),
            "free" => {
                self.release(&pointer(0)?, span);
                Pointer::null()
            }
            "memcpy" | "memmove" | "memset" => {
                let Value::Pointer(to) =
                    Value::Pointer(pointer(0)?).map(&mut |term| self.settled(term))
                else {
                    return None;
                };
                match name {
                    "memset" => self.fill_bytes(&to, number(1)?, &number(2)?, span),
                    _ => self.copy_bytes(&to, &pointer(1)?, &number(2)?, span),
                }
                to
            }
            _ => return None,
        };
        Some(self.convert(Value::Pointer(result), &untyped, ty, span))
    }

    fn mathematics(
        &mut self,
        name: &str,
        arguments: &[Argument],
        ty: &Type,
        precision: Precision,
    ) -> Option<Term> {
        let name = match precision {
            Precision::Single => name.strip_suffix('f')?,
            Precision::Double => name,
            Precision::Extended => name.strip_suffix('l')?,
        };
        let operand = |at: usize| Some(arguments.get(at).filter(|own| own.ty == *ty)?.value.term());
        let half = || Term::real(invaria_math::Rat::power_of_two(-1));
        let x = operand(0)?;
        let exact: fn(Term, Term) -> Term = match name {
            "sqrt" => return Some(self.square_root(x, precision)),
            "fmin" | "fmax" => {
                let op = if name == "fmin" { Op::Min } else { Op::Max };
                return Some(self.on_finite([x, operand(1)?], precision, |_, [a, b]| {
                    (Term::TRUE, a.with(op, b))
                }));
            }
            "pow" if self.is_exact() => {
                let exponent =
                    operand(1)?.as_number().filter(|own| own.is_integer())?.floor().to_i64()?;
                let count =
                    usize::try_from(exponent).ok().filter(|count| (1..=16).contains(count))?;
                return Some(Term::app(Op::Mul, vec![x; count]));
            }
            "fabs" => |x, _| Term::app(Op::Abs, [x]),
            "floor" => |x, _| real(floor(x)),
            "ceil" => |x, _| real(-floor(-x)),
            "trunc" => |x, _| real(truncate(x)),
            "round" => |x, half| {
                real(Term::ite(x.with(Op::Ge, 0), floor(x.clone() + &half), -floor(half - &x)))
            },
            _ => return None,
        };
        Some(self.on_finite([x], precision, |_, [x]| (Term::TRUE, exact(x, half()))))
    }
}

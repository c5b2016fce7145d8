//! Macros, expanded by Prosser's algorithm: each token knows which macros it came from.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Fault;
use super::token::{Token, spell};

/// The most bytes that all expansions together may produce.
const MAX_BYTES: usize = 4 << 20;
/// The deepest nesting of macros in each other, and in arguments.
const MAX_DEPTH: usize = 200;

struct Macro {
    parameters: Option<Vec<Rc<str>>>,
    body: Vec<Token>,
}

#[derive(Default)]
pub struct Macros {
    defined: FxHashMap<Rc<str>, Rc<Macro>>,
    produced: usize,
}

impl Macros {
    pub fn has(&self, name: &Token) -> bool {
        self.defined.contains_key(&name.text)
    }

    pub fn remove(&mut self, name: &Token) {
        self.defined.remove(&name.text);
    }

    /// Defines `name` by the tokens after it, and tells whether it has parameters.
    pub fn define(&mut self, name: &Token, rest: &[Token]) -> Result<bool, String> {
        let is_function = rest.first().is_some_and(|open| open.is("(") && !open.spaced);
        let (mut parameters, mut body) = (None, rest);
        if is_function {
            let end = rest.iter().position(|own| own.is(")")).ok_or("expected `)`")?;
            let is_named =
                matches!(&rest[..end], [.., name, dots] if name.is_word() && dots.is("..."));
            if is_named || rest.iter().any(|own| own.is("__VA_OPT__")) {
                return Err("the built-in preprocessor takes only `...` and `__VA_ARGS__`".into());
            }
            let names = rest[1..end].iter().filter(|own| !own.is(","));
            let name =
                |own: &Token| if own.is("...") { "__VA_ARGS__".into() } else { own.text.clone() };
            (parameters, body) = (Some(names.map(name).collect()), &rest[end + 1..]);
        }
        self.defined.insert(name.text.clone(), Rc::new(Macro { parameters, body: body.into() }));
        Ok(is_function)
    }

    pub fn expand(&mut self, mut pending: Vec<Token>, depth: usize) -> Result<Vec<Token>, Fault> {
        let mut done = Vec::new();
        pending.reverse();
        while let Some(name) = pending.pop() {
            let is_called = |own: &&Rc<Macro>| {
                !name.hidden.contains(&name.text)
                    && (own.parameters.is_none() || pending.last().is_some_and(|next| next.is("(")))
            };
            let Some(called) = self.defined.get(&name.text).filter(is_called).cloned() else {
                done.push(if name.is("__LINE__") {
                    name.with(name.line.to_string())
                } else {
                    name
                });
                continue;
            };
            if depth.max(name.hidden.len()) > MAX_DEPTH {
                return Err((name.line, format!("macros nest more than {MAX_DEPTH} deep")));
            }
            let arguments = match &called.parameters {
                Some(parameters) => arguments(&name, parameters, &mut pending)?,
                None => Vec::new(),
            };
            let mut result = self.substitute(&name, &called, &arguments, depth)?;
            result.iter_mut().take(1).for_each(|first| first.spaced = name.spaced);
            pending.extend(result.into_iter().rev());
        }
        Ok(done)
    }

    /// The body of `called`, with the `arguments` of its use at `name` filled in.
    fn substitute(
        &mut self,
        name: &Token,
        called: &Macro,
        arguments: &[Vec<Token>],
        depth: usize,
    ) -> Result<Vec<Token>, Fault> {
        let argument = |token: &Token| {
            Some(&arguments[called.parameters.as_ref()?.iter().position(|own| token.is(own))?])
        };
        let hidden: Rc<[_]> = name.hidden.iter().chain([&name.text]).cloned().collect();
        let (mut result, mut body) = (Vec::<Token>::new(), called.body.iter().peekable());
        while let Some(token) = body.next() {
            let is_pasted = token.is("##");
            let token = if is_pasted { body.next().unwrap_or(token) } else { token };
            let quoted = body.next_if(|next| token.is("#") && argument(next).is_some());
            let is_raw = is_pasted || body.peek().is_some_and(|next| next.is("##"));
            let mut part = match (quoted.and_then(argument), argument(token)) {
                (Some(tokens), _) => vec![token.with(format!("{:?}", spell(tokens)))],
                (_, Some(tokens)) if is_raw && tokens.is_empty() => vec![token.with("")],
                (_, Some(tokens)) if is_raw => tokens.clone(),
                (_, Some(tokens)) => self.expand(tokens.clone(), depth + 1)?,
                _ => vec![token.clone()],
            };
            self.produced += part.iter().map(|own| own.text.len() + 1).sum::<usize>();
            if self.produced > MAX_BYTES {
                return Err((name.line, format!("macros expand to over {} MB", MAX_BYTES >> 20)));
            }
            part.iter_mut().take(1).for_each(|first| first.spaced = token.spaced);
            if let Some(left) = result.pop_if(|left| is_pasted && !left.is(",")) {
                part[0] = left.with([&*left.text, &part[0].text].concat());
            } else if is_pasted && part[0].is("") {
                // In GNU C, `, ## __VA_ARGS__` drops its comma if there are no arguments.
                result.pop();
            }
            result.extend(part);
        }
        result.retain(|token| !token.is(""));
        for token in &mut result {
            let is_spent = token.hidden.contains(&token.text);
            let own = || hidden.iter().chain([&token.text]).cloned().collect();
            (token.line, token.hidden) = (name.line, if is_spent { own() } else { hidden.clone() });
        }
        Ok(result)
    }
}

/// Takes the arguments of the macro `name` from the end of `pending`.
fn arguments(
    name: &Token,
    parameters: &[Rc<str>],
    pending: &mut Vec<Token>,
) -> Result<Vec<Vec<Token>>, Fault> {
    let is_variadic = parameters.last().is_some_and(|last| &**last == "__VA_ARGS__");
    let (mut all, mut current, mut depth) = (Vec::new(), Vec::new(), 1);
    pending.pop();
    while let Some(token) = pending.pop() {
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        if depth == 0 {
            all.extend((!parameters.is_empty() || !current.is_empty()).then_some(current));
            all.extend((is_variadic && all.len() < parameters.len()).then(Vec::new));
            return if all.len() == parameters.len() {
                Ok(all)
            } else {
                Err((name.line, format!("`{}` has the wrong number of arguments", name.text)))
            };
        } else if depth == 1 && token.is(",") && !(is_variadic && all.len() + 1 == parameters.len())
        {
            all.push(std::mem::take(&mut current));
        } else {
            current.push(token);
        }
    }
    Err((name.line, format!("the arguments of `{}` are not closed", name.text)))
}

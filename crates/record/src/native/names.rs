//! C++ names, as a programmer writes them.

use cpp_demangle::{DemangleOptions, Symbol};

/// The name and parameters of the function with this symbol.
pub fn function(symbol: &str) -> Option<String> {
    let symbol = Symbol::new(symbol.starts_with("_Z").then_some(symbol)?).ok()?;
    Some(tidy(&symbol.demangle_with_options(&DemangleOptions::new().no_return_type()).ok()?))
}

/// The type that `std::type_info::name` spells this way.
pub fn type_name(mangled: &str) -> String {
    // GCC marks the types that are local to a file.
    let mangled = mangled.trim_start_matches('*');
    let name = Symbol::new(mangled).ok().and_then(|symbol| symbol.demangle().ok());
    tidy(name.as_deref().unwrap_or(mangled))
}

/// Drops the namespaces, tags and default template arguments that nobody writes.
pub fn tidy(name: &str) -> String {
    let unwritten = ["__cxx11::", "__1::", "(anonymous namespace)::", "[abi:cxx11]"];
    let mut name = unwritten.iter().fold(name.to_owned(), |name, part| name.replace(part, ""));
    for default in ["allocator", "char_traits", "default_delete", "equal_to", "hash", "less"] {
        let argument = format!(", std::{default}<");
        let mut from = 0;
        while let Some(start) = name[from..].find(&argument).map(|at| from + at) {
            from = start + argument.len();
            let mut depth = 1;
            let closes = |c| {
                depth += i32::from(c == '<') - i32::from(c == '>');
                depth == 0
            };
            if let Some(end) = name[from..].find(closes).map(|at| from + at + 1)
                && name[end..].trim_start().starts_with('>')
            {
                name.replace_range(start..end, "");
                from = start;
            }
        }
    }
    let name = name.replace(" >", ">").replace("basic_ostream<char>", "ostream");
    name.replace("basic_string<char>", "string").replace("basic_string_view<char>", "string_view")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_read_as_their_source_does() {
        let name = |symbol| function(symbol).unwrap();
        assert_eq!(name("_ZNK5Stack3topEv"), "Stack::top() const");
        assert_eq!(name("_ZN12_GLOBAL__N_14halfEi"), "half(int)");
        assert_eq!(name("_Z5twiceIiET_S0_"), "twice<int>(int)");
        assert_eq!(
            name("_Z4joinRKSt6vectorINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaIS5_EE"),
            "join(std::vector<std::string> const&)"
        );
        assert_eq!(type_name("St12out_of_range"), "std::out_of_range");
        assert_eq!(
            (type_name("i"), type_name("*N12_GLOBAL__N_13BadE")),
            ("int".into(), "Bad".into())
        );
    }
}

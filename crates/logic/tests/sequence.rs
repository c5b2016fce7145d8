//! Facts about sequences and strings: their text, and their truth.

use invaria_logic::{Element, Scope, Sort, Value};

fn state() -> (Scope, Vec<Value>) {
    let list = |items: &[i64]| Value::Sequence(items.iter().map(|&item| item.into()).collect());
    let numbers = Sort::Sequence(Element::Int);
    let variables = [
        ("a[]", numbers, list(&[1, 3, 3, 8])),
        ("orig(a[])", numbers, list(&[8, 3, 3, 1])),
        ("b[].key", numbers, Value::Sequence([2.into(), Value::Unknown, 5.into()].into())),
        ("i", Sort::Int, 2.into()),
        ("orig(i)", Sort::Int, 0.into()),
        ("s", Sort::String, "naïve".into()),
    ];
    let scope = variables.iter().map(|(name, sort, _)| (*name, *sort)).collect();
    (scope, variables.map(|(.., value)| value).into())
}

#[test]
fn facts_read_back_and_mean_what_they_say() {
    let (scope, values) = state();
    for (text, truth) in [
        ("sum(a[0..i-1]) == 4 && max(a[i..]) == 8 && min(a[]) == 1", Some(true)),
        ("size(a[i..i-1]) == 0 && orig(size(a[])) == 4", Some(true)),
        ("orig(a[i]) == 8 && orig(a[post(i)+1]) == a[orig(i)]", Some(true)),
        ("orig(sum(a[0..post(i)])) == 14", Some(true)),
        ("a[] == reverse(orig(a[])) && permutation(a[], orig(a[]))", Some(true)),
        ("a[] sorted by <= && !(a[] sorted by <) && !distinct(a[])", Some(true)),
        ("a[] elements >= i - 1 && a[1..2] elements == a[i]", Some(true)),
        ("a[] elements <= orig(a[]) elements", Some(false)),
        ("a[] elements in [1, 3, 8] && i + 1 in a[]", Some(true)),
        ("subsequence(a[1..2], orig(a[])) && !subsequence([1, 8], a[])", Some(true)),
        ("length(s) == 5 && \"ïv\" in s && starts_with(s, \"na\")", Some(true)),
        ("forall j in [orig(i), 4): orig(a[j]) == a[3-j]", Some(true)),
        ("b[].key elements > 1 && b[].key sorted by < && 5 in b[].key", Some(true)),
        ("b[1].key == 0", None),
        ("sum(b[].key) == 7", None),
        ("max(a[0..-1]) == 0", None),
        ("size(a[0..4]) == 5", None),
    ] {
        let formula = scope.parse(text).unwrap_or_else(|error| panic!("{text}: {error}"));
        assert_eq!(scope.text(&formula), text);
        assert_eq!(formula.holds(&|var| values.get(var.index()).cloned()), truth, "{text}");
    }
}

#[test]
fn orig_needs_a_value_on_entry() {
    let error = state().0.parse("orig(length(s)) > 0").unwrap_err();
    assert_eq!(error.unknown.as_deref(), Some("orig(s)"));
}

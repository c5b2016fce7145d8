use super::{Found, behaves_alike, keeps_secrets, record};
use crate::workspace::Workspace;

#[test]
fn a_stack_gets_its_contract() {
    let workspace =
        Workspace::with(&[("stack.pl", include_str!("../../../../../examples/record/stack.pl"))]);
    let found = Found::by(&workspace, "--omit-var chain -- perl stack.pl");
    found.says("Stack:::OBJECT", "self.size >= 0");
    found.says("Stack:::OBJECT", "self.size <= self.capacity");
    found.says("Stack::put(item):::EXIT", "self.size == orig(self.size) + 1");
    found.says("Stack::take():::THROW", "self.size == 0");
    found.says("main::area(w, h):::EXIT", "return == w*h");
    Found::by(&workspace, "perl stack.pl")
        .says("Stack:::OBJECT", "self.size == size(chain(self.top:next)[])");
}

#[test]
fn the_program_behaves_as_without_us() {
    let workspace = Workspace::with(&[("awkward.pl", include_str!("programs/awkward.pl"))]);
    let found = behaves_alike(&workspace, "perl awkward.pl");
    assert!(
        found.has("main::tick():::EXIT", "orig(ticks)")
            && found.has("main::tick():::EXIT", "total")
    );
    assert!(found.has("main::count(first, rest):::ENTER", "rest[]"));
    // The parent, a forked child and a fresh Perl make 50 calls each.
    assert_eq!(found.point("main::square(x):::EXIT").samples, 150);
    found.says("main::square(x):::EXIT", "return == x^2");
}

#[test]
fn anonymous_subs_go_by_the_names_that_they_are_given() {
    let program = r"
my $area = sub { my ($w, $h) = @_; return $w * $h };
my %table = (
    double => sub {
        my $n = shift;
        return 2 * $n;
    },
);
sub counter {
    my $count = shift;
    return sub { return ++$count };
}
sub apply { return $_[0]->(1) }
for my $i (1 .. 60) {
    my @results = ($area->($i % 7, $i % 11), $table{double}->($i), counter($i)->());
    apply(sub { my $x = shift; return $x });
}
";
    let found = Found::by(&Workspace::with(&[("p.pl", program)]), "perl p.pl");
    found.says("main::area(w, h):::EXIT", "return == w*h");
    found.says("main::double(n):::EXIT", "return == 2*n");
    found.says("main::counter::__ANON__():::EXIT", "count == orig(count) + 1");
    assert!(!found.names().iter().any(|name| name.contains("(x)")), "{:?}", found.names());
}

#[test]
fn a_tool_that_takes_the_hook_is_reported() {
    let workspace = Workspace::with(&[("p.pl", "BEGIN { $^P = 0 } sub f { 1 } f();")]);
    let outcome = record(&workspace, "perl p.pl");
    assert_eq!(outcome.code, 3);
    assert!(outcome.err.contains("another tool displaced the recorder"), "{}", outcome.err);
}

#[test]
fn secrets_stay_out() {
    let program = r#"
sub echo { my ($text, $account, $table, $password) = @_; return $text }
my $text = $ENV{PLANTED};
my $account = bless { name => $text, password => 86753, $text => 1 };
my @results = map { echo($text, $account, { $text => $text, token => 86753 }, 86753) } 1 .. 30;
"#;
    keeps_secrets(&Workspace::with(&[("p.pl", program)]), "perl p.pl");
}

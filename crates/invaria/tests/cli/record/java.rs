use super::{Found, behaves_alike, command, keeps_secrets, outcome, plain};
use crate::workspace::Workspace;

const RING: &str = include_str!("../../../../../examples/record/Ring.java");
const JUNIT: &str = "/usr/share/java/junit4.jar";

fn compiled(files: &[(&str, &str)], options: &str) -> Workspace {
    let workspace = Workspace::with(files);
    let names: Vec<_> = files.iter().map(|(name, _)| *name).collect();
    let built = plain(
        &workspace,
        &format!("javac -J-XX:TieredStopAtLevel=1 {options} {}", names.join(" ")),
    );
    assert_eq!(built.code, 0, "{}", built.err);
    workspace
}

#[test]
fn the_embedded_agent_is_what_its_sources_compile_to() {
    let workspace = Workspace::with(&[]);
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/build-agent");
    let built = plain(&workspace, &format!("'{script}' agent.jar"));
    assert_eq!(built.code, 0, "{}", built.err);
    let embedded = include_bytes!("../../../../record/src/java/agent.jar");
    let is_same = std::fs::read(workspace.path("agent.jar")).unwrap() == embedded;
    assert!(is_same, "run scripts/build-agent");
}

#[test]
fn a_jvm_without_a_compiler_that_a_script_starts_says_nothing_of_us() {
    let workspace = compiled(&[("Ring.java", RING)], "-g");
    let line = "sh -c 'java --limit-modules java.base,java.instrument Ring'";
    behaves_alike(&workspace, line).says("Ring.area(int, int):::EXIT", "return == w*h");
}

#[test]
fn without_the_probe_the_agent_still_reaches_every_jvm() {
    let workspace = compiled(&[("Awkward.java", include_str!("programs/Awkward.java"))], "-g");
    // The loader takes no path with a space.
    std::fs::create_dir(workspace.path("a b")).unwrap();
    let mut command = command(&workspace, "--format json --select square -- java Awkward");
    let found = Found::of(&outcome(command.env("TMPDIR", workspace.path("a b"))).out);
    assert_eq!(found.point("Awkward.square(long):::EXIT").samples, 150);
}

#[test]
fn junit_5_runs_under_the_recorder() {
    let jars = "junit-jupiter-api junit-jupiter-engine junit-platform-commons junit-platform-console \
        junit-platform-engine junit-platform-launcher junit-platform-reporting opentest4j \
        apiguardian-api picocli open-test-reporting-events open-test-reporting-schema";
    let path: String = jars.split(' ').map(|jar| format!("/usr/share/java/{jar}.jar:")).collect();
    let test = "class RingTest { @org.junit.jupiter.api.Test void runs() { \
        for (int n = 0; n < 40; n++) Ring.area(n % 7, n % 9); } }";
    let files = [("Ring.java", RING), ("RingTest.java", test)];
    let line = format!("java -cp {path}. org.junit.platform.console.ConsoleLauncher -c RingTest");
    let found = Found::by(&compiled(&files, &format!("-g -cp {path}")), &line);
    found.says("Ring.area(int, int):::EXIT", "return == w*h");
    assert!(found.names().iter().all(|name| name.starts_with("Ring.")), "{:?}", found.names());
}

#[test]
fn a_queue_in_a_jar_gets_its_contract() {
    let workspace = compiled(&[("Ring.java", RING)], "-g");
    assert_eq!(plain(&workspace, "jar cfe ring.jar Ring Ring.class").code, 0);
    let found = Found::by(&workspace, "--omit main --omit-var items -- java -jar ring.jar");
    found.says("Ring:::OBJECT", "this.size >= 0");
    found.says("Ring:::OBJECT", "this.size <= this.capacity");
    found.says("Ring.add(int):::EXIT", "this.size == orig(this.size) + 1");
    found.says("Ring.remove():::THROW", "this.size == 0");
    found.says("Ring.area(int, int):::EXIT", "return == w*h");
    found.says("Ring.triangle(int):::LOOP@38", "2*total == i^2 + i");
}

#[test]
fn the_program_verifies_and_behaves_as_without_us() {
    let workspace = compiled(&[("Awkward.java", include_str!("programs/Awkward.java"))], "-g");
    let found = behaves_alike(&workspace, "java Awkward");
    assert!(found.has("Awkward.length(Awkward$Node):::ENTER", "chain(node:next)[].value"));
    assert!(found.has("Awkward.describe(java.lang.Object):::ENTER", "type(shape)"));
    assert!(found.has("Awkward.tick():::EXIT", "orig(Awkward.ticks)"));
    assert!(found.has("Awkward$Inner.Awkward$Inner(Awkward, int):::EXIT", "this.depth"));
    // Two threads, one of them interrupted, and a child process make 50 calls each.
    assert_eq!(found.point("Awkward.square(long):::EXIT").samples, 150);
    found.says("Awkward.square(long):::EXIT", "return == x^2");
}

#[test]
fn a_trace_links_only_the_variables_that_the_object_point_has() {
    let program = "public class P { int n; int get() { return n; } static class Q extends P {} \
        public static void main(String[] a) { new P().get(); new Q().get(); } }";
    let workspace = compiled(&[("P.java", program)], "-g");
    Found::by(&workspace, "--save-trace t.dtrace -- java P");
    let trace = std::fs::read_to_string(workspace.path("t.dtrace")).unwrap();
    let is_linked = |name: &str| {
        let mut declarations = trace.split("\nvariable ").filter(|own| own.starts_with(name));
        declarations.any(|own| own.split("\n\n").next().unwrap().contains("parent P:::OBJECT"))
    };
    assert!(
        trace.contains("variable type(this)") && !is_linked("type(this)") && is_linked("this.n")
    );
}

#[test]
fn old_class_files_without_names_still_verify() {
    let workspace = compiled(&[("Ring.java", RING)], "--release 8");
    // Before version 50 there are no stack maps, and the JVM passes over the attribute.
    let mut class = std::fs::read(workspace.path("Ring.class")).unwrap();
    class[7] = 49;
    std::fs::write(workspace.path("Ring.class"), class).unwrap();
    let found = Found::by(&workspace, "--select area -- java Ring");
    found.says("Ring.area(int, int):::EXIT", "return == arg0*arg1");
    assert!(found.0.notes[0].message.contains("without -g"));
}

#[test]
fn junit_keeps_its_coverage() {
    let test = "public class RingTest { @org.junit.Test public void runs() { \
        for (int n = 0; n < 40; n++) { Ring.area(n % 7, n % 9); Ring.triangle(n); } } }";
    let workspace =
        compiled(&[("Ring.java", RING), ("RingTest.java", test)], &format!("-g -cp {JUNIT}"));
    assert_eq!(
        plain(&workspace, "jar xf /usr/share/java/org.jacoco.agent.jar jacocoagent.jar").code,
        0
    );
    let line = |file: &str| {
        let agent = format!("-javaagent:jacocoagent.jar=destfile={file},includes=Ring,sessionid=s");
        format!("java {agent} -cp .:{JUNIT} org.junit.runner.JUnitCore RingTest")
    };
    assert_eq!(plain(&workspace, &line("alone.exec")).code, 0);
    let found = Found::by(&workspace, &line("watched.exec"));
    found.says("Ring.area(int, int):::EXIT", "return == w*h");
    found.says("Ring.triangle(int):::LOOP@38", "2*total == i^2 + i");
    assert!(found.names().iter().all(|name| name.starts_with("Ring.")), "{:?}", found.names());

    // After the header and the times come the class's checksum and its probes.
    let probes = |file: &str| std::fs::read(workspace.path(file)).unwrap().split_off(25);
    assert!(probes("alone.exec").len() > 8);
    assert_eq!(probes("watched.exec"), probes("alone.exec"));
}

#[test]
fn secrets_stay_out() {
    let program = r#"
public class P {
    String name = System.getenv("PLANTED");
    int password = 86753;
    byte[] raw = name.getBytes();
    char[] letters = name.toCharArray();
    String echo(String text, int apiKey) { return text; }
    public static void main(String[] arguments) {
        for (int i = 0; i < 30; i++) new P().echo(System.getenv("PLANTED"), 86753);
    }
}"#;
    keeps_secrets(&compiled(&[("P.java", program)], "-g"), "java P");
}

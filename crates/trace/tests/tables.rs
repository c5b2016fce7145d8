//! Text in, samples and warnings out.

use std::fmt::Write;

use invaria_base::{Deadline, Stop};
use invaria_trace::table::{Dialect, Format, Reader, write_dig};
use invaria_trace::{Batch, Point, PointId, Sink, Source};

/// Every point with all its rows, which are padded when it widens.
#[derive(Default)]
struct Store(Vec<(Point, Batch)>);

impl Sink for Store {
    fn declare(&mut self, point: Point) -> PointId {
        let id = self.0.iter().position(|(old, _)| old.name == point.name).unwrap_or_else(|| {
            self.0.push(Default::default());
            self.0.len() - 1
        });
        let rows = &mut self.0[id].1;
        let mut blank = Batch::new(1);
        (0..rows.rows).for_each(|_| blank.push([None]));
        rows.columns.resize(point.scope.len(), blank.columns.remove(0));
        self.0[id].0 = point;
        id
    }

    fn samples(&mut self, point: PointId, batch: Batch) -> Result<(), Stop> {
        for row in 0..batch.rows {
            self.0[point].1.push(batch.columns.iter().map(|column| column.get(row)));
        }
        Ok(())
    }
}

fn read(files: &[&str], dialect: &Dialect) -> (Store, String) {
    let (mut store, deadline) = (Store::default(), Deadline::default());
    let mut reader = Reader::new(&mut store, dialect, &deadline);
    let read = files.iter().try_for_each(|text| {
        let format = if text.starts_with('{') { Format::JsonLines } else { Format::Delimited };
        reader.read(Source::new("t", std::io::Cursor::new(text.to_string())), format)
    });
    let messages = match read.and_then(|()| reader.finish()) {
        Err(error) => format!("error {error}\n"),
        Ok(reading) => {
            let warnings = reading.warnings.iter().map(|warning| format!("{warning}\n"));
            warnings.chain(reading.incomplete.map(|_| "incomplete\n".into())).collect()
        }
    };
    (store, messages)
}

fn show_as(files: &[&str], dialect: &Dialect) -> String {
    let (store, messages) = read(files, dialect);
    let mut text = String::new();
    for (point, batch) in &store.0 {
        text += &point.name;
        for var in point.scope.vars() {
            write!(text, " {}:{:?}", point.scope.name(var), var.sort).unwrap();
        }
        for row in 0..batch.rows {
            text += " |";
            for value in batch.columns.iter().map(|column| column.get(row)) {
                write!(text, " {}", value.map_or("_".into(), |value| value.to_string())).unwrap();
            }
        }
        text += "\n";
    }
    (text + &messages).trim_end().into()
}

fn show(text: &str) -> String {
    show_as(&[text], &Dialect::default())
}

#[test]
fn a_table_is_the_same_however_it_was_saved() {
    let clean = "rows x:Int y:Real ok:Bool | 1 2.5 true | 2000 -0.125 false";
    for text in [
        "x,y,ok\n1,2.5,true\n2000,-0.125,false\n",
        "x,y,ok\r\n\r\n1,2.5,TRUE\r\n,,\r\n2000,-0.125,False",
        "x\ty\tok\r1\t2.5\ttrue\r2e3\t-.125\tfalse\r",
        "sep=;\nx;y;ok;\n1;2,5;true;\n2.000;-0,125;false;\n",
        "\"x\", \"y\" , \"ok\"\n\"1.0\", 2.5 ,true,\n\"2,000\",\u{2212}0.125,false",
        "# made today\nx y  ok\n 1 2.5 true\nx y ok\n# more\n2000\t-0.125 false ",
        "# x,y,ok\n1,2.5,true\n2000,-0.125,false\n",
        "I x, D y, I ok\n1, 5/2, true\n2000, -1/8, false\n",
    ] {
        assert_eq!(show(text), clean, "{text}");
    }
    assert_eq!(
        show("Report,,\n,,\nx,y,ok\n1,2.5,true\n2000,-0.125,false\nTotal,2.375,\n"),
        format!(
            "{clean}\nt:3: this is taken as the header, and all above it as a title\n\
             t:6: the last row holds totals, and is left out"
        )
    );
}

#[test]
fn cells_keep_their_exact_values() {
    assert_eq!(
        show(
            "n,s,a,m\n99999999999999999999,\"a,\"\"b\"\"\nc\",[1, 2],\"[[1,2],[3,4]]\"\n,007,[],\n1,x,[0.5],"
        ),
        "rows n:Int s:String a:Sequence(Real) m:Sequence(Int) m.width:Int \
         | 99999999999999999999 \"a,\\\"b\\\"\\nc\" [1, 2] [1, 2, 3, 4] 2 | _ \"007\" [] _ _ \
         | 1 \"x\" [0.5] _ _"
    );
}

#[test]
fn damage_is_located_and_costs_only_its_row_or_cell() {
    assert_eq!(
        show("x,y\n1,2\n3\noops,6\n7,8,9\nNA,1\n9,10\n\"11,12\n"),
        "rows x:Int y:Int | 1 2 | _ 6 | _ 1 | 9 10\n\
         t:3: the row has 1 cell where the header has 2, and is left out\n\
         t:4: in column `x`, `oops` is not a plain number; the cell is left out\n\
         t:5: the row has 3 cells where the header has 2, and is left out\n\
         t:6: in column `x`, `NA` counts as missing\n\
         t:8: a quote on this line is never closed\nincomplete"
    );
}

#[test]
fn what_is_ambiguous_is_named_and_can_be_settled() {
    let text = "x;y\n1,234;1\n2,500;2\n";
    assert!(show(text).contains("t:2: `x` is read as text: `1,234` has a comma that may mark"));
    let comma = Dialect { decimal_mark: Some(b','), ..Dialect::default() };
    assert_eq!(show_as(&[text], &comma), "rows x:Real y:Int | 1.234 1 | 2.5 2");

    assert!(show("1,2\n3,4\n").starts_with("error t:1: there are values before any header"));
    let bare = Dialect { header_line: Some(0), missing_words: vec!["4".into()], ..comma };
    assert_eq!(show_as(&["1,2\n3,4\n"], &bare), "rows column1:Int column2:Int | 1 2 | 3 _");
    assert_eq!(show(""), "error t: there are no rows of samples");
}

#[test]
fn a_column_names_the_point_and_files_meet_by_name() {
    let dialect = Dialect { point_column: Some("at".into()), ..Dialect::default() };
    assert_eq!(
        show_as(&["x,at\n1,a\n2,b\n", "at,y,x\nb,5,3.5\n", "{\"y\": 6, \"at\": \"a\"}"], &dialect),
        "a x:Int y:Int | 1 _ | _ 6\nb x:Real y:Int | 2 _ | 3.5 5"
    );
}

#[test]
fn a_column_widens_after_its_first_batch() {
    let shown = show(&format!("x,y\n{}0.5,7\n", "1,\n".repeat(9000)));
    assert!(shown.starts_with("rows x:Real y:Int | 1 _ |") && shown.ends_with("| 1 _ | 0.5 7"));
    assert_eq!(shown.matches('|').count(), 9001);
}

#[test]
fn every_form_of_dig_is_read_and_written_back() {
    let expected = "a x:Int y:Real | 1 3.0 / 7 | 300 _\nb A:Sequence(Int) | [1, 2]";
    for text in [
        "# note\na; I x; D y;\nb; array A\na; 1;; 3/7;\n\nb; [1,2]\na; I x; D y\na; 3e2;",
        "a; x; y\nb; list A\na; 1; 3/7\nb; [1,2]\na; 300;",
        "a: I x, D y\nb: array A\na: 1, 3/7\nb: [1, 2]\na: 300,",
    ] {
        assert_eq!(show(text), expected, "{text}");
        let mut written = Vec::new();
        for (point, batch) in &read(&[text], &Dialect::default()).0.0 {
            write_dig(point, batch, &mut written).unwrap();
        }
        assert_eq!(show(str::from_utf8(&written).unwrap()), expected);
    }
    assert_eq!(show("l: a b\nl: [1] 2"), "l a:Sequence(Int) b:Int | [1] 2");
    assert!(
        show("a; array A\na; [1]\na; [1+1]").contains("t:3: in column `A`, `[1+1]` is not a list")
    );
}

#[test]
fn a_plain_table_is_not_taken_for_digs() {
    assert_eq!(show("test;F score\na;1\nb;2"), "rows test:String F score:Int | \"a\" 1 | \"b\" 2");
    assert_eq!(show("x,y\nx,1"), "rows x:String y:Int | \"x\" 1");
}

#[test]
fn json_is_flattened() {
    let text = r#"{"n": 12345678901234567890, "p": {"x": 0.1, "s": "\u00e9"}, "l": [{"q": 1}, {"q": 2}]}
        {"l": [], "p": {"s": "", "x": null}, "n": -1, "new": true}
        {"n": 1, "p": "#;
    assert_eq!(
        show(text),
        "rows n:Int p.x:Real p.s:String l[].q:Sequence(Int) new:Bool \
         | 12345678901234567890 0.1 \"é\" [1, 2] _ | -1 _ \"\" [] true\n\
         t:3: expected a value at column 14; the line is left out\nincomplete"
    );
    assert!(show(&format!("{{\"a\": {}", "[".repeat(100_000))).contains("deeper than 64"));
}

#[test]
fn no_text_makes_a_reader_panic() {
    let pieces = [
        "a", "I b", "1", "-", "2.5", "é", ",", ";", ":", " ", "\t", "\n", "\n", "\"", "[", "]",
        "{", "}", "\\", "#", "total", "sep=", "{\"a\":", "null", "'",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let text: String =
            (0..random.usize(..30)).map(|_| random.choice(pieces).unwrap()).collect();
        let (store, messages) = read(&[&text], &Dialect::default());
        assert!(store.0.iter().any(|(_, batch)| batch.rows > 0) || messages.starts_with("error"));
    }
}

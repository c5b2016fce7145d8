//! The costs as they come in, a row for each input, and then a summary for each tool.

use std::path::Path;

use crate::measure::Cost;

const NAME_WIDTH: usize = 36;

/// The first tool is the one that the others are compared with.
pub struct Table<'a> {
    tools: Vec<&'a str>,
    rows: Vec<Vec<Cost>>,
}

impl<'a> Table<'a> {
    pub fn start(tools: Vec<&'a str>) -> Table<'a> {
        print!("{:NAME_WIDTH$}", "CPU seconds");
        for (at, name) in tools.iter().enumerate() {
            print!("{name:>10}{:>7}{:>6}{}", "MB", "exit", if at > 0 { "     ratio" } else { "" });
        }
        println!();
        Table { tools, rows: Vec::new() }
    }

    pub fn add(&mut self, input: &Path, costs: Vec<Cost>) {
        let name = input.to_string_lossy();
        let start = name.char_indices().nth_back(NAME_WIDTH - 2).map_or(0, |(at, _)| at);
        print!("{:NAME_WIDTH$}", &name[start..]);
        for (at, Cost { cpu, megabytes, code }) in costs.iter().enumerate() {
            let code = code.map_or("limit".into(), |code| code.to_string());
            print!("{cpu:10.4}{megabytes:7.0}{code:>6}");
            if at > 0 {
                print!("{:9.1}x", cpu / costs[0].cpu);
            }
        }
        println!();
        self.rows.push(costs);
    }

    /// A run that was ended counts with the time that it had, so its ratio is a lower bound.
    pub fn finish(self) {
        println!(
            "\ntool        exit 0    median     total   peak MB   ratio: least  median  greatest"
        );
        for (tool, name) in self.tools.iter().enumerate() {
            let column = |of: &dyn Fn(&[Cost]) -> f64| spread(self.rows.iter().map(|row| of(row)));
            let [_, median, _] = column(&|row| row[tool].cpu);
            let [_, _, peak] = column(&|row| row[tool].megabytes);
            let [least, usual, greatest] = column(&|row| row[tool].cpu / row[0].cpu);
            let total: f64 = self.rows.iter().map(|row| row[tool].cpu).sum();
            let done = self.rows.iter().filter(|row| row[tool].code == Some(0)).count();
            let done = format!("{done}/{}", self.rows.len());
            println!(
                "{name:10}{done:>8}{median:10.4}{total:10.2}{peak:10.0}{least:15.1}{usual:8.1}{greatest:10.1}"
            );
        }
    }
}

/// The least, the median and the greatest of `values`.
fn spread(values: impl Iterator<Item = f64>) -> [f64; 3] {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    let Some(last) = values.len().checked_sub(1) else { return [0.0; 3] };
    [values[0], values[last / 2].midpoint(values[last.div_ceil(2)]), values[last]]
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_even_number_of_values_has_its_median_between_two() {
        assert_eq!(super::spread([9.0, 1.0, 4.0, 2.0].into_iter()), [1.0, 3.0, 9.0]);
    }
}

//! Reads the tables of `docs/commands.md`.

const PAGE: &str = include_str!("../../docs/commands.md");

pub struct Cell {
    pub row: &'static str,
    pub command: &'static str,
    pub is_filled: bool,
    /// The engines that lack the whole row.
    pub not_on: &'static str,
}

/// The cells of the table whose first heading is `title`. An empty cell must name a reason that the page gives.
pub fn cells(title: &str) -> Vec<Cell> {
    let lines = PAGE.lines().skip_while(|line| !line.starts_with(&format!("| {title} |")));
    let split = |line: &'static str| line.trim_matches('|').split('|').map(str::trim).collect::<Vec<_>>();
    let rows: Vec<_> = lines.take_while(|line| line.starts_with('|')).map(split).collect();
    let [headings, _, rows @ ..] = &rows[..] else { panic!("the page has no table of {title}") };

    let mut cells = Vec::new();
    for row in rows {
        assert_eq!(row.len(), headings.len(), "{row:?}");
        let not_on = headings.iter().position(|&heading| heading == "Not on").map_or("", |column| row[column]);
        for (heading, &text) in headings.iter().zip(row).filter(|(heading, _)| heading.starts_with('`')) {
            let has_reason = PAGE.lines().any(|line| line.starts_with(&format!("{}. ", text.trim_matches(['(', ')']))));
            assert!(text == "yes" || has_reason, "{title}: {} and {heading} have no reason", row[0]);
            cells.push(Cell { row: row[0], command: heading.trim_matches('`'), is_filled: text == "yes", not_on });
        }
    }
    cells
}

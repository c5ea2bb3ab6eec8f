//! Streaming's command strings, which no shell reads.

/// Splits as the jar does: at spaces, with `'...'` or `"..."` making a word of its own. Nothing is escaped.
pub fn split(mut command: &str) -> Vec<String> {
    let mut words = Vec::new();
    while let Some(first) = command.chars().next() {
        let (word, rest) = match first {
            ' ' => ("", &command[1..]),
            '\'' | '"' => command[1..].split_once(first).unwrap_or((&command[1..], "")),
            _ => command.split_at(command.find([' ', '\'', '"']).unwrap_or(command.len())),
        };
        words.extend((!word.is_empty()).then(|| word.to_owned()));
        command = rest;
    }
    words
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_quote_starts_a_new_word() {
        assert_eq!(super::split(r#"awk  x='y z' '' "it's" \$*|"#), ["awk", "x=", "y z", "it's", r"\$*|"]);
    }
}

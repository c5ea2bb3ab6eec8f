//! The small languages of flags, and numbers.

use weightjoin::base::amount::Amount;
use weightjoin::base::budget::Size;
use weightjoin::base::number::parse_finite_at;
use weightjoin::base::span::Span;
use weightjoin::base::text::natural_sort_key;
use weightjoin::evaluate::rules::Rule;
use weightjoin::input::paths::{Wildcard, expand_braces, split_at_commas, split_list};
use weightjoin::lookup::sign::{NO_SIGN, read_signs};
use weightjoin::spec::weights::{Quoting, Separator, parse_header_lines};
use weightjoin::spec::{InputPaths, MetricSpec};

/// Each pair of braces multiplies the choices, as it does in a shell.
const MOST_COMMAS: usize = 12;

/// The first byte is a letter that picks the parser.
pub fn options(input: &[u8]) -> bool {
    let [which, bytes @ ..] = input else { return false };
    let text = &*String::from_utf8_lossy(bytes);
    match which {
        b'd' => signs(text),
        b'g' => glob(text),
        b'n' => number(text),
        b'r' => {
            let metrics = MetricSpec { group_by: Some("a".into()), slice_by: vec!["a".into()], ..Default::default() };
            let paths = InputPaths { baseline: vec!["old".into()], ..InputPaths::default() };
            Rule::parse(text, &metrics, &paths).inspect(|rule| assert!(!rule.allows(None))).is_ok()
        }
        b's' => text.parse::<Size>().inspect(|size| assert!(size.0 > 0)).is_ok(),
        b'w' => [text.parse::<Separator>().is_ok(), text.parse::<Quoting>().is_ok(), parse_header_lines(text).is_ok()]
            .contains(&true),
        _ => false,
    }
}

/// A list of patterns, and on the next line a name that one of them may match.
fn glob(text: &str) -> bool {
    let (list, name) = text.split_once('\n').unwrap_or((text, ""));
    natural_sort_key(name.as_bytes());
    assert!(split_at_commas(list).collect::<Vec<_>>().join(",") == list, "a part of a list was lost");
    if list.matches(',').count() > MOST_COMMAS {
        return false;
    }
    let mut choices = split_list(list.as_ref()).into_iter().flat_map(|item| expand_braces(item.to_str().unwrap()));
    choices.any(|choice| Wildcard::new(&choice).is_ok_and(|wildcard| wildcard.matches(name)))
}

/// Names that are parted by spaces. The standard library is the judge of which are signs.
fn signs(text: &str) -> bool {
    let printed_alike = |name: &str| name.parse::<u64>().ok().filter(|number| number.to_string() == name);
    let expected: Vec<_> = text.split(' ').map(|name| printed_alike(name).unwrap_or(NO_SIGN)).collect();
    // The digits ahead of the names let them be read with vector instructions.
    let mut line = "9".repeat(32);
    let mut names = Vec::new();
    for name in text.split(' ') {
        names.push(Span::new(line.len(), line.len() + name.len()));
        line.push_str(name);
    }
    let mut found = vec![1; names.len()];
    read_signs(line.as_bytes(), &names, &mut found);
    assert_eq!(found, expected, "{text}");
    found.iter().any(|&sign| sign != NO_SIGN)
}

/// The standard library is the judge of the fast path, which also reads the bytes ahead of a number.
fn number(text: &str) -> bool {
    let expected = text.parse::<f64>().ok().filter(|number| number.is_finite());
    let line = format!("1234567890.-1234{text}");
    let found = parse_finite_at(line.as_bytes(), line.len() - text.len());
    assert_eq!(found.map(f64::to_bits), expected.map(f64::to_bits), "{text}");
    assert!(Amount::parse(text.as_bytes()).is_none() || expected.is_some(), "{text}");
    expected.is_some()
}

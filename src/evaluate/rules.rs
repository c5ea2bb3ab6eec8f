//! The rules of `--require`, such as `slots.*.coverage>=0.9`: a path in the JSON result, a comparison and a constant.
//!
//! A rule is matched with the path of every number that a result can have, so a slip is found before any work.

use std::cmp::Ordering;

use super::curves::CALIBRATION_ROWS;
use super::figures::Figure;
use super::records::MOST_MOVES;
use crate::base::error::{Error, Result, quoted};
use crate::base::number::parse_finite;
use crate::base::text::as_text;
use crate::spec::roles::Roles;
use crate::spec::{InputPaths, MetricSpec};
use crate::usage;

/// The keys of the result's long lists.
pub const MOVED: &str = "moved";
pub const SLOTS: &str = "slots";
pub const SLICES: &str = "slices";

/// Each sign, with the ways in which a value may compare with the constant. A longer sign comes before its own end.
const COMPARISONS: [(&str, &[Ordering]); 7] = [
    (">=", &[Ordering::Greater, Ordering::Equal]),
    ("<=", &[Ordering::Less, Ordering::Equal]),
    ("!=", &[Ordering::Less, Ordering::Greater]),
    ("==", &[Ordering::Equal]),
    ("=", &[Ordering::Equal]),
    (">", &[Ordering::Greater]),
    ("<", &[Ordering::Less]),
];
/// In a known path, this stands where a rule picks from a list.
const ANY_ITEM: &str = ".*.";
/// A word that is within this many edits of a key is taken for a slip, and not for a part of a slot or a value.
const LARGEST_SLIP: usize = 2;

pub struct Rule {
    pub text: String,
    /// The list that the path picks from, if any, and the keys that lead to the number within an item or the result.
    pub pick: Option<Pick>,
    pub keys: String,
    allowed: &'static [Ordering],
    constant: f64,
}

pub struct Pick {
    pub list: String,
    /// A slot, the value of a slice, or an index in any other list. Without one, the rule is about every item.
    pub item: Option<String>,
}

impl Rule {
    pub fn parse(text: &str, metrics: &MetricSpec, paths: &InputPaths) -> Result<Rule> {
        let (path, allowed, constant) = split(text).ok_or_else(|| {
            wrong(
                text,
                "is not a path, a comparison and a finite number; write it in quotes and with no %, such as 'auc>=0.7'",
            )
        })?;
        let known = known_paths();
        // A slot or a value may have dots of its own, so the longest known path decides where it ends.
        let matches = known.iter().filter_map(|pattern| Some((pattern, item_in(path, pattern)?)));
        let Some((pattern, item)) = matches.max_by_key(|(pattern, _)| pattern.len()) else {
            if !path.starts_with(SLICES) && path.contains(['<', '=', '>']) {
                return Err(wrong(text, "must have one of >, >=, <, <=, == and !=; repeat the flag for more rules"));
            }
            return Err(wrong(
                text,
                &format!("names no number of the result; the nearest is {}", nearest(path, &known)),
            ));
        };
        let has = |key: &str| pattern.split('.').any(|own| own == key);
        let of_baseline = ["baseline", "difference", "settings", MOVED, "rms_change", "share_of_change"];
        let of_join = [SLOTS, "coverage", "features", "matched", "missing"];
        let needs = [
            ("--baseline", of_baseline.into_iter().any(has) && paths.baseline.is_empty()),
            ("--group-by", (has("gauc") || has("groups")) && metrics.group_by.is_none()),
            ("--slice-by", has(SLICES) && metrics.slice_by.is_empty()),
            ("instances and weights, not --scores", of_join.into_iter().any(has) && !paths.scores.is_empty()),
        ];
        if let Some((lacking, _)) = needs.into_iter().find(|(_, is_lacking)| *is_lacking) {
            return Err(wrong(text, &format!("needs {lacking}")));
        }
        let (list, keys) = pattern.split_once(ANY_ITEM).map_or((None, &pattern[..]), |(list, keys)| (Some(list), keys));
        let pick = list.map(|list| Pick { list: list.into(), item: (item != "*").then(|| item.into()) });
        Ok(Rule { text: text.into(), pick, keys: keys.into(), allowed, constant })
    }

    /// A value that is null or absent fails every rule.
    pub fn allows(&self, value: Option<f64>) -> bool {
        value.and_then(|value| value.partial_cmp(&self.constant)).is_some_and(|found| self.allowed.contains(&found))
    }

    /// How far a value lies from the constant.
    pub fn margin(&self, value: Option<f64>) -> f64 {
        value.map_or(f64::INFINITY, |value| (value - self.constant).abs())
    }
}

/// Fails if a rule names a slot that a table with these `roles` cannot have.
pub fn check_slots(rules: &[Rule], roles: &Roles) -> Result<()> {
    let slots: Vec<String> = roles.slots.iter().map(|slot| as_text(&slot.name)).collect();
    for rule in rules {
        if let Some(Pick { list, item: Some(slot) }) = &rule.pick
            && list == SLOTS
            && !slots.contains(slot)
        {
            let nearest =
                slots.iter().min_by_key(|known| strsim::osa_distance(slot, known)).map_or("*", String::as_str);
            let reason = format!("names no slot of the table; the nearest is {SLOTS}.{nearest}.{}", rule.keys);
            return Err(wrong(&rule.text, &reason));
        }
    }
    Ok(())
}

fn wrong(text: &str, reason: &str) -> Error {
    usage!("--require {} {reason}", quoted(text.as_bytes())).with_option("--require")
}

/// The last sign is the comparison, since a slice's value may have signs of its own.
fn split(text: &str) -> Option<(&str, &'static [Ordering], f64)> {
    let (before, constant) = text.split_at(text.rfind(['<', '=', '>'])? + 1);
    let (path, allowed) =
        COMPARISONS.iter().find_map(|(sign, allowed)| Some((before.strip_suffix(sign)?, *allowed)))?;
    Some((path.trim(), allowed, parse_finite(constant.trim().as_bytes())?))
}

/// If `path` fits the known `pattern`, what it has in place of the star, or nothing if there is no star.
fn item_in<'a>(path: &'a str, pattern: &str) -> Option<&'a str> {
    let Some((start, end)) = pattern.split_once('*') else { return (path == pattern).then_some("") };
    let item = path.strip_prefix(start)?.strip_suffix(end)?;
    let is_index = |rows: usize| item == "*" || (0..rows).any(|index| index.to_string() == item);
    let is_item = match start.trim_end_matches('.') {
        SLOTS | SLICES => !item.is_empty() && !hides_a_slip(item),
        MOVED => is_index(MOST_MOVES),
        _ => is_index(CALIBRATION_ROWS),
    };
    is_item.then_some(item)
}

/// Whether what seems to be a slot or a value ends with a mistyped key.
fn hides_a_slip(item: &str) -> bool {
    let is_key = |word: &str| {
        ["baseline", "difference", "intervals"].iter().any(|key| strsim::osa_distance(word, key) <= LARGEST_SLIP)
    };
    item.starts_with("*.") || item.split('.').skip(1).any(is_key)
}

/// The known path that is fewest edits from `path`, with the item that `path` seems to pick.
fn nearest(path: &str, known: &[String]) -> String {
    let item = path.split('.').nth(1).filter(|item| !item.is_empty() && path.matches('.').count() > 1).unwrap_or("*");
    let filled = known.iter().map(|pattern| {
        let own = pattern.replace('*', item);
        if item_in(&own, pattern).is_some() { own } else { pattern.clone() }
    });
    filled
        .min_by_key(|candidate| strsim::osa_distance(&path.to_lowercase(), &candidate.to_lowercase()))
        .unwrap_or_default()
}

/// The path of every number that the JSON of any job can have.
pub fn known_paths() -> Vec<String> {
    let under =
        |prefix: &str, paths: &[String]| paths.iter().map(|path| format!("{prefix}.{path}")).collect::<Vec<_>>();
    let words = |text: &str| text.split(' ').map(String::from).collect::<Vec<_>>();
    let figures =
        |has_groups: bool| Figure::ALL.into_iter().filter(move |&figure| has_groups || figure != Figure::Gauc);
    let values = |has_groups| figures(has_groups).map(|figure| figure.key().to_owned()).collect::<Vec<_>>();
    let estimates = |has_groups| {
        let with_intervals = figures(has_groups).filter(|figure| figure.has_interval());
        let ends = with_intervals.flat_map(|figure| under(&format!("intervals.{}", figure.key()), &words("low high")));
        values(has_groups).into_iter().chain(ends).collect::<Vec<_>>()
    };
    let totals = words("instances shows clicks");
    let of_model = [
        totals.clone(),
        estimates(true),
        words("matched coverage settings.bias settings.negative_rate"),
        under("groups", &words("used one_class ungrouped_instances")),
        under("calibration.*", &words("lowest highest instances shows clicks predicted_ctr actual_ctr")),
    ]
    .concat();
    let of_slot = words("matched coverage mean_abs_contribution");
    let of_slot = [under("baseline", &of_slot), of_slot, words("uses rms_change share_of_change")].concat();
    let of_slice = [
        under("baseline", &[totals.clone(), values(false)].concat()),
        under("difference", &estimates(false)),
        totals,
        estimates(false),
        words("share_of_change"),
    ]
    .concat();
    [
        of_model.clone(),
        words("confidence features missing rejected"),
        under("difference", &estimates(true)),
        under("baseline", &of_model),
        under("slots.*", &of_slot),
        under("slices.*", &of_slice),
        under("moved.*", &words("score baseline difference")),
    ]
    .concat()
}

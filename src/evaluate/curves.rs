//! The shape of a model's scores, from its bins in rising order: calibration, the ROC curve and histograms.

use super::totals::{Totals, value};

const CALIBRATION_ROWS: f64 = 10.0;
const HISTOGRAM_CELLS: usize = 40;
/// The share of shows at each end that a histogram folds into its outer cells.
const TAIL: f64 = 0.001;

/// What the curves need of a bin.
pub struct Bin {
    range: (f64, f64),
    clicks: f64,
    misses: f64,
}

impl Bin {
    pub fn of(totals: &Totals) -> Bin {
        Bin { range: totals.range.unwrap_or_default(), clicks: value(&totals.clicks), misses: value(&totals.misses) }
    }
}

/// The row of the calibration table for each bin. Rows have about a tenth of the shows, since a bin is never divided.
pub fn calibration_rows(bins: &[Bin]) -> Vec<usize> {
    let middles = middles(bins);
    middles.iter().map(|middle| (middle * CALIBRATION_ROWS).min(CALIBRATION_ROWS - 1.0) as usize).collect()
}

/// For each bin, the share of all shows that lie below its middle.
fn middles(bins: &[Bin]) -> Vec<f64> {
    let (total, mut below) = (bins.iter().map(|bin| bin.clicks + bin.misses).sum::<f64>(), 0.0);
    let middle = |bin: &Bin| {
        below += bin.clicks + bin.misses;
        (below - (bin.clicks + bin.misses) / 2.0) / total.max(f64::MIN_POSITIVE)
    };
    bins.iter().map(middle).collect()
}

/// False and true positive rates. Empty unless there are both clicks and misses.
pub fn roc(bins: &[Bin]) -> Vec<(f64, f64)> {
    let (misses, clicks) =
        (bins.iter().map(|bin| bin.misses).sum::<f64>(), bins.iter().map(|bin| bin.clicks).sum::<f64>());
    let (mut points, mut at) = (vec![(0.0, 0.0)], (0.0, 0.0));
    for bin in bins.iter().rev() {
        at = (at.0 + bin.misses / misses, at.1 + bin.clicks / clicks);
        points.extend(Some(at).filter(|at| points.last().is_some_and(|last| at.0 - last.0 + at.1 - last.1 > 0.004)));
    }
    points.push((1.0, 1.0));
    if misses > 0.0 && clicks > 0.0 { points } else { Vec::new() }
}

/// The outlines of the scores of clicks and of misses, each in shares of its own class.
pub fn histograms(bins: &[Bin]) -> [Vec<(f64, f64)>; 2] {
    let central: Vec<_> =
        bins.iter().zip(middles(bins)).filter(|(_, middle)| (TAIL..=1.0 - TAIL).contains(middle)).collect();
    let (Some((first, _)), Some((last, _))) = (central.first(), central.last()) else { return Default::default() };
    let (low, high) = (first.range.0.clamp(-1e9, 1e9), last.range.1.clamp(-1e9, 1e9));
    let (low, width) = if high - low < 1e-6 { (low - 0.5, 1.0) } else { (low, high - low) };
    let edge = |cell: usize| low + width * cell as f64 / HISTOGRAM_CELLS as f64;
    [|bin: &Bin| bin.clicks, |bin: &Bin| bin.misses].map(|count| {
        // A bin's instances are taken to lie evenly between its lowest score and its highest.
        let part_below = |bin: &Bin, score: f64| match bin.range {
            (lowest, _) if score <= lowest => 0.0,
            (_, highest) if score > highest => count(bin),
            (lowest, highest) => count(bin) * (score - lowest) / (highest - lowest),
        };
        let total: f64 = bins.iter().map(count).sum();
        let below = |cell| match cell {
            0 => 0.0,
            HISTOGRAM_CELLS => 1.0,
            _ => bins.iter().map(|bin| part_below(bin, edge(cell))).sum::<f64>() / total,
        };
        let step = |cell| [edge(cell), edge(cell + 1)].map(|score| (score, below(cell + 1) - below(cell)));
        (0..HISTOGRAM_CELLS).filter(|_| total > 0.0).flat_map(step).collect()
    })
}

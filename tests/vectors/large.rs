//! Jobs that outgrow a budget. Their vectors hold only 0 and 1, so the files are small, and whole numbers foretell
//! each result far sooner than the oracle could.

use std::fmt::Write;

use crate::harness::Row;
use crate::sample::{Format, ids_by_offset};

pub struct Large {
    pub dimensions: usize,
    /// The table has the features from 0 up to this.
    pub features: usize,
    pub instances: Vec<Vec<usize>>,
}

fn weight(feature: usize) -> usize {
    feature % 10
}

/// Scrambled, so that one feature's vector in place of another's gives a wrong result.
fn component(feature: usize, dimension: usize) -> usize {
    let bits = ((16 * feature + dimension / 32 + 1) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (bits >> (32 + dimension % 32) & 1) as usize
}

/// Terms take turns between the slots 1 and 2.
fn slot(position: usize) -> usize {
    1 + position % 2
}

impl Large {
    /// The instances go through the whole table, in a scattered order, before they use any feature again.
    pub fn spread(dimensions: usize, features: usize, instances: usize, terms: usize) -> Large {
        let instance =
            |index| (index * terms..(index + 1) * terms).map(|position| position * 7_919 % features).collect();
        Large { dimensions, features, instances: (0..instances).map(instance).collect() }
    }

    pub fn table(&self) -> String {
        let mut text = String::new();
        for feature in 0..self.features {
            write!(text, "{feature}\t{}", weight(feature)).unwrap();
            for dimension in 0..self.dimensions {
                text += ["\t0", "\t1"][component(feature, dimension)];
            }
            text += "\n";
        }
        text
    }

    pub fn lines(&self, format: Format) -> String {
        let mut text = String::new();
        for (index, features) in self.instances.iter().enumerate() {
            text += &if format == Format::Slots { format!("large-{index} 1 0") } else { "0".into() };
            for (position, feature) in features.iter().enumerate() {
                write!(text, " {feature}:{}", if format == Format::Slots { slot(position) } else { 1 }).unwrap();
            }
            text += "\n";
        }
        text
    }

    fn sums(&self, features: impl Iterator<Item = usize> + Clone) -> impl Iterator<Item = usize> {
        (0..self.dimensions).map(move |dimension| features.clone().map(|feature| component(feature, dimension)).sum())
    }

    /// In each dimension, every two ones make a pair that adds 1.
    fn score(&self, features: &[usize]) -> f64 {
        let pairs: usize = self.sums(features.iter().copied()).map(|ones| ones * ones.saturating_sub(1) / 2).sum();
        (features.iter().copied().map(weight).sum::<usize>() + pairs) as f64
    }

    fn ids(&self) -> Vec<String> {
        (0..self.instances.len()).map(|index| format!("large-{index}")).collect()
    }

    /// The scores of [`Large::lines`], once they are written to `file`.
    pub fn scores(&self, format: Format, file: &str) -> Vec<Row> {
        let ids = if format == Format::Slots { self.ids() } else { ids_by_offset(file, &self.lines(format)) };
        ids.into_iter().zip(&self.instances).map(|(id, features)| Row::scored(id, self.score(features))).collect()
    }

    /// The rows of `pool --slots 1,2`.
    pub fn pooled(&self) -> Vec<Row> {
        let field = |features: &[usize], slot: usize| {
            self.sums(features.iter().copied().skip(slot - 1).step_by(2)).map(|ones| ones as f64).collect()
        };
        let row =
            |(id, features): (String, &Vec<usize>)| Row { id, fields: vec![field(features, 1), field(features, 2)] };
        self.ids().into_iter().zip(&self.instances).map(row).collect()
    }
}

//! Writes a click-log workload: `DIR/instances.txt` and `DIR/weights.txt`.
//!
//!     rustc --edition 2024 -O workload.rs -o workload
//!     ./workload DIR INSTANCES FEATURES [skewed|flat|sorted|shuffled|varied] [signs|names|mixed] [SEED]
//!
//! `Shape` describes the first choice and `Names` the second.
//! One feature in twenty has no weight. The same arguments give the same bytes.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

const SLOTS: usize = 40;
/// A prime above any feature count: stepping by it visits every feature once, in scattered order.
const STRIDE: u128 = 1_000_000_000_039;
const DAYS: u64 = 10;
/// The first days of a sorted log, which have no hot feature. They are long enough to fill an engine's memory.
const COLD_DAYS: u64 = 2;
const LONGEST_ROW: f64 = 400.0;

/// The SplitMix64 finaliser, a bijection, so that distinct features get distinct signs.
fn mix(x: u64) -> u64 {
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

fn unit(bits: u64) -> f64 {
    (bits >> 11) as f64 / (1u64 << 53) as f64
}

/// A stream of SplitMix64.
struct Random(u64);

impl Random {
    fn unit(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        unit(mix(self.0))
    }

    fn below(&mut self, end: u64) -> u64 {
        (self.unit() * end as f64) as u64
    }

    /// Draws from a slot's vocabulary with Zipf exponent 1.
    fn zipf(&mut self, (first, size): (u64, u64)) -> u64 {
        first + (((size + 1) as f64).powf(self.unit()) as u64).clamp(1, size) - 1
    }
}

/// How the features of an instance are drawn. It has one in each of 40 slots, unless the shape is `Varied`.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// The slots' vocabularies grow geometrically, from one feature that every instance has up to millions.
    Skewed,
    /// Every token is drawn uniformly from all features, so that none is hot.
    Flat,
    /// A log in the order of its days. The first are flat and the rest skewed, with new features in every other slot.
    Sorted,
    /// The lines of `Sorted`, in a random order.
    Shuffled,
    /// Skewed, with 1 to 399 tokens. Short rows lack some slots, and long ones repeat the larger slots.
    Varied,
}

#[derive(Clone, Copy, PartialEq)]
enum Names {
    /// 64-bit decimal feature signs.
    Signs,
    /// Text of varying length.
    Text,
    /// Signs, short integers, other spellings of numbers, and text. The weights are spelled in several ways too.
    Mixed,
}

struct Workload {
    instances: u64,
    features: u64,
    shape: Shape,
    names: Names,
    seed: u64,
}

impl Workload {
    fn sign(&self, feature: u64) -> u64 {
        mix(feature.wrapping_add(self.seed))
    }

    fn write_feature(&self, out: &mut impl Write, feature: u64) -> io::Result<()> {
        const FIELDS: [&str; 4] = ["u", "query", "ad_x_site", "user_tag^advertiser_category"];
        let sign = self.sign(feature);
        match self.names {
            Names::Signs => write!(out, "{sign}"),
            Names::Text => write!(out, "{}={:x}", FIELDS[(sign % 4) as usize], feature),
            Names::Mixed => write_mixed_name(out, feature, sign),
        }
    }

    fn write_weight(&self, out: &mut impl Write, feature: u64, weight: f32) -> io::Result<()> {
        let style = if self.names == Names::Mixed { (self.sign(feature) >> 32) % 8 } else { 0 };
        match style {
            0..=2 => write!(out, "{weight}"),
            3 | 4 => write!(out, "{}", f64::from(weight)),
            5 => write!(out, "{weight:.6}"),
            6 => write!(out, "{weight:e}"),
            _ => write!(out, "{:.16E}", f64::from(weight)),
        }
    }

    fn weight(&self, feature: u64) -> Option<f32> {
        let bits = mix(self.sign(feature));
        let magnitude = 10f64.powf(-3.0 * unit(mix(bits)));
        (!bits.is_multiple_of(20)).then(|| ((unit(bits) - 0.5) * 2.0 * magnitude) as f32)
    }

    /// Each slot's first feature and vocabulary size.
    fn slots(&self) -> Vec<(u64, u64)> {
        let sizes = |ratio: f64| (0..SLOTS).map(move |slot| ratio.powi(slot as i32).floor());
        let mut low = 1.0;
        let mut high = 2.0;
        for _ in 0..60 {
            let middle = (low + high) / 2.0;
            if sizes(middle).sum::<f64>() > self.features as f64 {
                high = middle;
            } else {
                low = middle;
            }
        }
        let mut next = 0;
        sizes(low)
            .map(|size| {
                next += size as u64;
                (next - size as u64, size as u64)
            })
            .collect()
    }

    fn write_weights(&self, out: &mut impl Write) -> io::Result<()> {
        for step in 0..self.features {
            let feature = (u128::from(step) * STRIDE % u128::from(self.features)) as u64;
            if let Some(weight) = self.weight(feature) {
                self.write_feature(out, feature)?;
                out.write_all(b"\t")?;
                self.write_weight(out, feature, weight)?;
                out.write_all(b"\n")?;
            }
        }
        out.flush()
    }

    /// The instances' ids, in the order of the file.
    fn ids(&self) -> Vec<u64> {
        let mut ids: Vec<u64> = (1..=self.instances).collect();
        if self.shape == Shape::Shuffled {
            ids.sort_by_cached_key(|&id| mix(id ^ self.seed));
        }
        ids
    }

    /// Draws an instance's tokens, each a feature and the index of its slot.
    fn draw_row(&self, id: u64, slots: &[(u64, u64)], random: &mut Random) -> Vec<(u64, usize)> {
        if self.shape == Shape::Varied {
            return draw_varied_row(slots, random);
        }
        let day = (id - 1) * DAYS / self.instances;
        let mut draw = |slot: usize| match self.shape {
            Shape::Flat => random.below(self.features),
            Shape::Sorted | Shape::Shuffled if day < COLD_DAYS => random.below(self.features),
            Shape::Sorted | Shape::Shuffled if slot % 2 == 1 => {
                (random.zipf(slots[slot]) + day * self.features / DAYS) % self.features
            }
            _ => random.zipf(slots[slot]),
        };
        (0..SLOTS).map(|slot| (draw(slot), slot)).collect()
    }

    fn write_instances(&self, out: &mut impl Write) -> io::Result<()> {
        let slots = self.slots();
        let mut random = Random(mix(!self.seed));
        for id in self.ids() {
            if matches!(self.shape, Shape::Sorted | Shape::Shuffled) {
                // A line depends on its id alone, so that both orders have the same lines.
                random = Random(mix(id ^ !self.seed));
            }
            let row = self.draw_row(id, &slots, &mut random);
            let score: f64 = row.iter().filter_map(|&(feature, _)| self.weight(feature)).map(f64::from).sum();
            let rate = 1.0 / (1.0 + (-score).exp());
            let shows = 1 + (random.unit().powi(8) * 5.0) as u32;
            let clicks = (0..shows).filter(|_| random.unit() < rate).count();
            write!(out, "{id} {shows} {clicks}")?;
            for (feature, slot) in row {
                out.write_all(b" ")?;
                self.write_feature(out, feature)?;
                write!(out, ":{}", slot + 1)?;
            }
            out.write_all(b"\n")?;
        }
        out.flush()
    }
}

/// Most rows are short, and the mean is about 40 tokens.
fn draw_varied_row(slots: &[(u64, u64)], random: &mut Random) -> Vec<(u64, usize)> {
    let length = LONGEST_ROW.powf(random.unit().powf(1.75)) as usize;
    let first = random.below(SLOTS as u64) as usize;
    let draw = |token: usize| {
        let slot = if token < SLOTS { (first + token) % SLOTS } else { SLOTS / 2 + token % (SLOTS / 2) };
        (random.zipf(slots[slot]), slot)
    };
    (0..length).map(draw).collect()
}

/// No name has a colon, at which the peers would cut it.
fn write_mixed_name(out: &mut impl Write, feature: u64, sign: u64) -> io::Result<()> {
    const PATH: &str = "catalogue/home-and-garden/furniture/living-room/sofas-and-armchairs/three-seater/linen/grey";
    // Read as a number, an odd spelling would be another feature's name, so an engine that confuses them is caught.
    let neighbour = feature ^ 1;
    match sign % 32 {
        0..=9 => write!(out, "{sign}"),
        10..=14 => write!(out, "{feature}"),
        15 => write!(out, "00{neighbour}"),
        16 => write!(out, "+{neighbour}"),
        17 => write!(out, "{}", (1 << 64) + u128::from(neighbour)),
        18..=22 => write!(out, "u{feature:x}"),
        23..=26 => write!(out, "ad_x_site={feature:x}"),
        27..=29 => write!(out, "url=shop.example/{}?{feature:x}", &PATH[..(sign >> 8) as usize % PATH.len()]),
        30 => write!(out, "ville=Orléans_{feature:x}"),
        _ => write!(out, "查询=运动鞋{feature:x}"),
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    const USAGE: &str =
        "usage: workload DIR INSTANCES FEATURES [skewed|flat|sorted|shuffled|varied] [signs|names|mixed] [SEED]";
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [dir, instances, features, options @ ..] = args.as_slice() else {
        return Err(USAGE.into());
    };
    let mut workload = Workload {
        instances: instances.parse()?,
        features: features.parse()?,
        shape: Shape::Skewed,
        names: Names::Signs,
        seed: mix(1),
    };
    for option in options {
        match option.as_str() {
            "skewed" => workload.shape = Shape::Skewed,
            "flat" => workload.shape = Shape::Flat,
            "sorted" => workload.shape = Shape::Sorted,
            "shuffled" => workload.shape = Shape::Shuffled,
            "varied" => workload.shape = Shape::Varied,
            "signs" => workload.names = Names::Signs,
            "names" => workload.names = Names::Text,
            "mixed" => workload.names = Names::Mixed,
            seed => workload.seed = mix(seed.parse().map_err(|_| USAGE)?),
        }
    }
    fs::create_dir_all(dir)?;
    let create = |name| File::create(Path::new(dir).join(name)).map(|f| BufWriter::with_capacity(1 << 20, f));
    let (mut weights_file, mut instances_file) = (create("weights.txt")?, create("instances.txt")?);
    std::thread::scope(|scope| {
        let weights = scope.spawn(|| workload.write_weights(&mut weights_file));
        workload.write_instances(&mut instances_file)?;
        weights.join().expect("the weights thread does not panic")
    })?;
    Ok(())
}

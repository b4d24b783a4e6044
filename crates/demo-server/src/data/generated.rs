//! Made-up people and addresses, with accents, apostrophes and NULLs among them.

use fastrand::Rng;

use crate::value::Value;
use crate::value::datetime::{DAY, YEAR_1900};

#[rustfmt::skip]
const FIRST_NAMES: &[&str] = &[
    "Ada", "Alan", "Amara", "Anders", "Beatriz", "Carlos", "Chen", "Chloé", "Daniel", "Deepa", "Elena", "Emil", "Fatima",
    "François", "Grace", "Hana", "Ibrahim", "Ingrid", "James", "John", "José", "Julia", "Ken", "Lars", "Laura", "Linda",
    "Maria", "Mateo", "Mei", "Michael", "Nadia", "Noah", "Olga", "Omar", "Priya", "Robert", "Sofia", "Tomás", "Yuki", "Zoë",
];

#[rustfmt::skip]
const LAST_NAMES: &[&str] = &[
    "Adams", "Álvarez", "Andersen", "Baker", "Brown", "Campbell", "Chopra", "Costa", "Davis", "Dubois", "Evans", "Fischer",
    "García", "Gupta", "Haddad", "Hill", "Ito", "Jensen", "Johnson", "Kim", "Kowalski", "Lee", "Lindström", "Martin",
    "Miller", "Müller", "Nguyen", "Novak", "O'Brien", "Okafor", "Patel", "Petrov", "Rossi", "Sánchez", "Silva", "Smith",
    "Tanaka", "Taylor", "Walker", "Wang", "Williams", "Young", "Zhang",
];

#[rustfmt::skip]
const STREETS: &[&str] = &[
    "Alder Lane", "Birch Street", "Canal Road", "Cedar Court", "Harbor Drive", "Hillcrest Avenue", "Juniper Way",
    "Lakeview Drive", "Maple Street", "Mill Road", "Orchard Place", "Quarry Road", "Station Street", "Willow Way",
];

/// Each with its state or province, and the first of its postal codes.
#[rustfmt::skip]
const CITIES: &[(&str, i64, u32)] = &[
    ("Seattle", 79, 98101), ("Bothell", 79, 98011), ("Redmond", 79, 98052), ("Portland", 58, 97201), ("San Diego", 9, 92101),
    ("Oakland", 9, 94601), ("Austin", 73, 78701), ("Chicago", 25, 60601), ("Paris", 161, 75001), ("Orléans", 127, 45000),
    ("München", 8, 80331), ("Berlin", 20, 10115), ("Sydney", 50, 2000), ("Melbourne", 77, 3000),
];

pub(super) fn person(id: i64, random: &mut Rng) -> Vec<Value> {
    vec![
        Value::Integer(id),
        if id <= 290 {
            text("EM")
        } else {
            pick(
                random,
                100,
                &["IN", "IN", "IN", "IN", "IN", "SC", "GC", "VC"],
            )
        },
        Value::Integer(0),
        pick(random, 5, &["Mr.", "Ms.", "Dr."]),
        pick(random, 100, FIRST_NAMES),
        pick(
            random,
            57,
            &["A", "B", "C", "E", "J", "L", "M", "R", "Lee", "Marie"],
        ),
        pick(random, 100, LAST_NAMES),
        pick(random, 1, &["Jr.", "Sr.", "III", "PhD"]),
        Value::Integer(random.i64(0..3)),
        date(random),
    ]
}

pub(super) fn address(id: i64, random: &mut Rng) -> Vec<Value> {
    let (city, state, postal_code) = CITIES[index(random, CITIES.len())];
    vec![
        Value::Integer(id),
        Value::Text(format!(
            "{} {}",
            random.u32(1..10_000),
            STREETS[index(random, STREETS.len())]
        )),
        pick(random, 2, &["Unit 2", "Suite 300", "Rear entrance"]),
        text(city),
        Value::Integer(state),
        Value::Text((postal_code + random.u32(0..9)).to_string()),
        date(random),
    ]
}

fn text(text: &str) -> Value {
    Value::Text(text.to_owned())
}

/// The same on 32-bit and 64-bit machines.
fn index(random: &mut Rng, length: usize) -> usize {
    random.u32(0..length as u32) as usize
}

/// One of `choices` in `percent` of the rows, and NULL in the rest.
fn pick(random: &mut Rng, percent: u32, choices: &[&str]) -> Value {
    if random.u32(0..100) < percent {
        text(choices[index(random, choices.len())])
    } else {
        Value::Null
    }
}

/// A midnight in the years 2008 to 2014.
fn date(random: &mut Rng) -> Value {
    Value::Integer(YEAR_1900 + random.i64(39_446..42_003) * DAY)
}

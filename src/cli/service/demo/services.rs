//! Made-up services, with incidents that come and go.

use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand_distr::{Distribution, StandardNormal};

use regimed_data::Time;

/// How many rows pass before the incidents repeat.
const CYCLE: u64 = 1200;
const COLUMNS: [&str; 3] = ["latency_ms", "requests_per_s", "cpu_percent"];
/// Each column's noise, relative to its level.
const NOISE: [f64; 3] = [0.06, 0.05, 0.04];

struct Service {
    name: &'static str,
    /// The usual level of each column.
    levels: [f64; 3],
    incidents: &'static [Incident],
}

/// Multiplies the levels during some rows of each cycle.
struct Incident {
    rows: std::ops::Range<u64>,
    factors: [f64; 3],
}

const SERVICES: [Service; 4] = [
    // A slow database, and later a flash sale.
    Service {
        name: "checkout",
        levels: [42.0, 180.0, 35.0],
        incidents: &[
            Incident { rows: 300..420, factors: [3.5, 1.0, 1.0] },
            Incident { rows: 800..950, factors: [1.4, 2.5, 2.2] },
        ],
    },
    // A crawler.
    Service {
        name: "search",
        levels: [18.0, 950.0, 40.0],
        incidents: &[Incident { rows: 360..560, factors: [1.0, 2.0, 1.8] }],
    },
    // An upstream outage takes the traffic away.
    Service {
        name: "login",
        levels: [9.0, 320.0, 22.0],
        incidents: &[Incident { rows: 480..640, factors: [1.0, 0.2, 0.4] }],
    },
    // Nothing ever happens here, and nothing should be said.
    Service { name: "images", levels: [65.0, 1400.0, 55.0], incidents: &[] },
];

pub struct Services {
    random: SmallRng,
    row: u64,
}

impl Services {
    pub fn new() -> Self {
        Self { random: SmallRng::seed_from_u64(1), row: 0 }
    }

    /// The name and next JSON message of each service.
    pub fn report(&mut self, time: Time) -> Vec<(&'static str, String)> {
        let row = self.row % CYCLE;
        self.row += 1;
        let report = |service: &Service| {
            let incident = service.incidents.iter().find(|incident| incident.rows.contains(&row));
            let factors = incident.map_or([1.0; 3], |incident| incident.factors);
            let mut message = format!(r#"{{"service":"{}","ts":"{time}""#, service.name);
            for (column, name) in COLUMNS.iter().enumerate() {
                let noise: f64 = StandardNormal.sample(&mut self.random);
                let value = service.levels[column] * factors[column] * (1.0 + NOISE[column] * noise);
                message += &format!(r#","{name}":{value:.2}"#);
            }
            (service.name, message + "}")
        };
        SERVICES.iter().map(report).collect()
    }
}

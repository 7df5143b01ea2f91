//! The prices of European calls and puts, by the Black-Scholes formula.

use isokern::prelude::*;

use crate::workloads::harness::*;

const CONTRACTS: Sizes<usize> = Sizes { gpu: 40 << 20, host: 1 << 22, check: 1 << 14, quick: 1000 };
const INTEREST: f32 = 0.02;
const VOLATILITY: f32 = 0.3;

#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
struct Contract {
    spot: f32,
    strike: f32,
    years: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(C)]
struct Prices {
    call: f32,
    put: f32,
}

/// The normal distribution's integral, by a polynomial that is right to about seven places.
#[device]
#[inline]
fn normal_below(x: f32) -> f32 {
    let t = 1.0 / (1.0 + 0.2316419 * x.abs());
    let series = t * (0.31938154 + t * (-0.35656378 + t * (1.7814779 + t * (-1.8212559 + t * 1.3302745))));
    let tail = 0.3989423 * (-0.5 * x * x).exp() * series;
    if x > 0.0 { 1.0 - tail } else { tail }
}

#[device]
impl Contract {
    fn prices(&self, interest: f32, volatility: f32) -> Prices {
        let spread = volatility * self.years.sqrt();
        let drift = (interest + 0.5 * volatility * volatility) * self.years;
        let d1 = ((self.spot / self.strike).ln() + drift) / spread;
        let (n1, n2) = (normal_below(d1), normal_below(d1 - spread));
        let discounted = self.strike * (-interest * self.years).exp();
        Prices {
            call: self.spot * n1 - discounted * n2,
            put: discounted * (1.0 - n2) - self.spot * (1.0 - n1),
        }
    }
}

#[kernel]
fn price(interest: f32, volatility: f32, contracts: &[Contract], prices: &mut Global<Prices>) {
    let i = get_global_id(0);
    if i < contracts.len() {
        prices[i] = contracts[i].prices(interest, volatility);
    }
}

pub fn measure(setup: &mut Setup) -> Result<()> {
    let count = CONTRACTS.choose(setup, |count| count * size_of::<Contract>());
    let contracts = random(count, 1, |rng| Contract {
        spot: 5.0 + 45.0 * rng.f32(),
        strike: 5.0 + 45.0 * rng.f32(),
        years: 0.25 + 10.0 * rng.f32(),
    });
    let is_right = |i: usize, found: Prices| {
        let expected = contracts[i].prices(INTEREST, VOLATILITY);
        is_near(found.call, expected.call, 2e-4) && is_near(found.put, expected.put, 2e-4)
    };
    let prices = setup.output(count, Prices { call: f32::NAN, put: f32::NAN })?;
    Contest::new(
        (count, INTEREST, VOLATILITY, setup.input(&contracts)?, prices),
        |device, (.., contracts, prices)| {
            price::launch(device, Grid::covering(count), INTEREST, VOLATILITY, contracts, prices)
        },
        |(.., prices)| ensure_sample(&prices.written()?, 1 << 16, is_right),
    )
    .rayon(|(_, interest, volatility, contracts, prices)| {
        par_fill!(prices, |i| contracts[i].prices(interest, volatility))
    })
    .size(format!("{count} contracts"))
    .bytes(count * (size_of::<Contract>() + size_of::<Prices>()))
    .measure(setup)
}

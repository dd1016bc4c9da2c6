//! Says which forecasters won the backtest of a load model.

use skx_core::Backtest;

pub fn describe_backtest(backtest: &Backtest) -> String {
    let mut shares = backtest.shares.clone();
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    let winners =
        shares.iter().filter(|(_, share)| *share >= 0.005).map(|(name, share)| format!("{name} {:.0}%", 100.0 * share));
    let band = match (100.0 * (backtest.width - 1.0)).round() {
        percent @ 1.0.. => format!("widened the band by {percent}%"),
        percent @ ..=-1.0 => format!("narrowed the band by {}%", -percent),
        _ => "left the band as it is".to_owned(),
    };
    let winners = Vec::from_iter(winners).join(", ");
    let runs = backtest.alone.map_or(String::new(), |alone| {
        format!(" The other runs shape the load of {:.0}% of the samples.", 100.0 * (1.0 - alone))
    });
    format!("A backtest inside the input dealt the samples to the forecasters {winners}, and {band}.{runs}")
}

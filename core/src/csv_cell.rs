//! Keeps users' text as text in a CSV file.

/// A spreadsheet would run `=1+1`; after an apostrophe it shows it.
pub fn no_formula(cell: String) -> String {
    if cell.starts_with(['=', '+', '-', '@', '\t', '\r']) && cell.parse::<f64>().is_err() {
        format!("'{cell}")
    } else {
        cell
    }
}

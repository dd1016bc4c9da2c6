//! Tables for LaTeX, with booktabs.

use crate::table::{Table, printable};

/// The start of `table.tex`. It may be read more than once.
pub(crate) const PREAMBLE: &str = r"% Written by skx. \input this file; it needs booktabs, and with graphicx it shrinks wide tables to fit.
\providecommand{\skxfit}[1]{\ifdefined\resizebox\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{#1}\else#1\fi}
";

/// Characters that pdfLaTeX has only as commands.
const SYMBOLS: &str = "↓downarrow ↑uparrow →rightarrow ≈approx ≤leq ≥geq ≠neq ∞infty αalpha βbeta γgamma δdelta εvarepsilon ζzeta \
                       ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi πpi ρrho σsigma τtau υupsilon φvarphi χchi ψpsi ωomega \
                       ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΦPhi ΨPsi ΩOmega";

impl Table {
    /// A `table` environment.
    pub(crate) fn to_latex(&self) -> String {
        let line =
            |cells: &Vec<String>| cells.iter().map(|cell| latex_text(cell)).collect::<Vec<_>>().join(" & ") + " \\\\\n";
        let (title, columns) = (latex_text(&self.title), "l".repeat(self.header.len()));
        let (header, rows): (_, String) = (line(&self.header), self.rows.iter().map(line).collect());
        let notes: Vec<String> = self.notes.iter().map(|note| latex_text(note)).collect();
        format!(
            "\\begin{{table}}[htbp]\n\\caption{{{title}}}\n\\centering\\small\n\\skxfit{{\\begin{{tabular}}{{{columns}}}\n\\toprule\n\
             {header}\\midrule\n{rows}\\bottomrule\n\\end{{tabular}}}}\n\\par\\smallskip{{\\footnotesize\\raggedright {}\\par}}\n\\end{{table}}\n",
            notes.join("\n")
        )
    }
}

pub(crate) fn latex_text(text: &str) -> String {
    let characters: Vec<char> = printable(text).chars().collect();
    let mut escaped = String::new();
    for (index, &character) in characters.iter().enumerate() {
        let (before, after) = (index.checked_sub(1).map(|before| characters[before]), characters.get(index + 1));
        let is_sign = before.is_none_or(|before| " [".contains(before)) && after.is_some_and(char::is_ascii_digit);
        match character {
            '&' | '%' | '$' | '#' | '_' | '{' | '}' => escaped.extend(['\\', character]),
            // After `\\` these would be its arguments.
            '[' | '*' if index == 0 => escaped.extend(['{', character, '}']),
            '-' if is_sign => escaped += "$-$",
            '-' if after == Some(&'-') => escaped += "-{}",
            '\\' => escaped += r"\textbackslash{}",
            '~' => escaped += r"\textasciitilde{}",
            '^' => escaped += r"\textasciicircum{}",
            '<' => escaped += r"\textless{}",
            '>' => escaped += r"\textgreater{}",
            '|' => escaped += r"\textbar{}",
            '`' => escaped += r"\textasciigrave{}",
            _ => match SYMBOLS.split(' ').find_map(|entry| entry.strip_prefix(character)) {
                Some(command) => escaped += &format!("$\\{command}$"),
                None => escaped.push(character),
            },
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text() {
        assert_eq!(latex_text(r"[a_b&c]\input{x}%"), r"{[}a\_b\&c]\textbackslash{}input\{x\}\%");
        assert_eq!(latex_text("-1 [-2, 0] ↓ q-3 a--b"), r"$-$1 [$-$2, 0] $\downarrow$ q-3 a-{}-b");
        assert_eq!(latex_text("α≥é"), r"$\alpha$$\geq$é");
    }
}

//! Draws pages of a PDF file for plotters.

use std::io;

use pdf_writer::{Content, Finish, Name, Pdf, Rect, Ref, Str};
use plotters_backend::text_anchor::{HPos, VPos};
use plotters_backend::{
    BackendColor, BackendCoord, BackendStyle, BackendTextStyle, DrawingBackend, DrawingErrorKind, FontTransform,
};

/// How each PDF figure begins. The mark that says "binary" is UTF-8 too, so the file can be handled as text.
pub const PDF_SIGNATURE: &str = "%PDF-1.4\n%§¶\n";
/// A column of LaTeX's two-column article, which is narrower than those of IEEE and ACM.
const COLUMN_POINTS: f32 = 228.0;
/// plotters gives a font's size as the height of its lines.
const LINE_HEIGHT: f32 = 1.24;
const FONT: Name<'static> = Name(b"F");
/// Helvetica's widths from the space to the tilde, in thousandths of the size.
const WIDTHS: [u16; 95] = [
    278, 278, 355, 556, 556, 889, 667, 191, 333, 333, 389, 584, 278, 333, 278, 278, 556, 556, 556, 556, 556, 556, 556,
    556, 556, 556, 278, 278, 584, 584, 584, 556, 1015, 667, 667, 722, 722, 667, 611, 778, 722, 278, 500, 667, 556, 833,
    722, 778, 667, 778, 722, 667, 611, 722, 667, 944, 667, 667, 611, 278, 278, 278, 469, 556, 333, 556, 556, 500, 556,
    556, 278, 556, 556, 222, 222, 500, 222, 833, 556, 556, 556, 556, 333, 500, 278, 556, 500, 722, 500, 500, 500, 334,
    260, 334, 584,
];

pub(super) type Painted = Result<(), DrawingErrorKind<io::Error>>;

/// One page, a column wide. It is drawn in pixels, from the upper left.
pub(super) struct Page {
    size: (u32, u32),
    content: Content,
}

impl Page {
    pub fn new(size: (u32, u32)) -> Self {
        let (mut content, scale) = (Content::new(), COLUMN_POINTS / size.0 as f32);
        content.transform([scale, 0.0, 0.0, -scale, 0.0, scale * size.1 as f32]);
        Self { size, content }
    }

    fn trace(
        &mut self,
        points: impl IntoIterator<Item = (f32, f32)>,
        style: &impl BackendStyle,
        fill: bool,
    ) -> Painted {
        let mut points = points.into_iter();
        let Some((x, y)) = points.next().filter(|_| style.color().alpha > 0.0) else { return Ok(()) };
        let [red, green, blue] = on_white(style.color());
        let content = self.content.set_fill_rgb(red, green, blue).set_stroke_rgb(red, green, blue);
        content.set_line_width(style.stroke_width() as f32).move_to(x, y);
        points.for_each(|(x, y)| _ = content.line_to(x, y));
        _ = if fill { content.fill_nonzero() } else { content.stroke() };
        Ok(())
    }
}

/// Printers handle transparency badly, and all that is faint lies on white.
fn on_white(BackendColor { alpha, rgb }: BackendColor) -> [f32; 3] {
    <[u8; 3]>::from(rgb).map(|part| 1.0 - alpha as f32 * (1.0 - f32::from(part) / 255.0))
}

fn point((x, y): BackendCoord) -> (f32, f32) {
    (x as f32, y as f32)
}

impl DrawingBackend for &mut Page {
    type ErrorType = io::Error;

    fn get_size(&self) -> (u32, u32) {
        self.size
    }

    fn ensure_prepared(&mut self) -> Painted {
        Ok(())
    }

    fn present(&mut self) -> Painted {
        Ok(())
    }

    fn draw_pixel(&mut self, (x, y): BackendCoord, colour: BackendColor) -> Painted {
        self.draw_rect((x, y), (x + 1, y + 1), &colour, true)
    }

    fn draw_line<S: BackendStyle>(&mut self, from: BackendCoord, to: BackendCoord, style: &S) -> Painted {
        self.draw_path([from, to], style)
    }

    fn draw_rect<S: BackendStyle>(&mut self, a: BackendCoord, b: BackendCoord, style: &S, fill: bool) -> Painted {
        self.trace([a, (b.0, a.1), b, (a.0, b.1), a].map(point), style, fill)
    }

    fn draw_path<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(&mut self, path: I, style: &S) -> Painted {
        self.trace(path.into_iter().map(point), style, false)
    }

    fn fill_polygon<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(
        &mut self,
        corners: I,
        style: &S,
    ) -> Painted {
        self.trace(corners.into_iter().map(point), style, true)
    }

    fn draw_circle<S: BackendStyle>(&mut self, centre: BackendCoord, radius: u32, style: &S, fill: bool) -> Painted {
        let ((x, y), radius) = (point(centre), radius as f32);
        let angles = (0..=24).map(|step| step as f32 * std::f32::consts::TAU / 24.0);
        self.trace(angles.map(|angle| (x + radius * angle.cos(), y + radius * angle.sin())), style, fill)
    }

    fn draw_text<S: BackendTextStyle>(&mut self, text: &str, style: &S, at: BackendCoord) -> Painted {
        // The standard fonts have Latin letters only.
        let byte = |character: char| match character {
            '…' => 0x85,
            '−' | '–' => b'-',
            _ => u8::try_from(character).unwrap_or(b'?'),
        };
        let (bytes, size): (Vec<u8>, _) = (text.chars().map(byte).collect(), style.size() as f32 / LINE_HEIGHT);
        let width_of = |byte: &u8| f32::from(*WIDTHS.get(usize::from(byte.wrapping_sub(b' '))).unwrap_or(&667));
        let width = size * bytes.iter().map(width_of).sum::<f32>() / 1000.0;
        let along = match style.anchor().h_pos {
            HPos::Left => 0.0,
            HPos::Center => -width / 2.0,
            HPos::Right => -width,
        };
        let down = match style.anchor().v_pos {
            VPos::Top => 0.76 * size,
            VPos::Center => 0.36 * size,
            VPos::Bottom => -0.1 * size,
        };
        let ((x, y), [red, green, blue]) = (point(at), on_white(style.color()));
        // Only the name of a vertical axis is turned.
        let matrix = match style.transform() {
            FontTransform::None => [1.0, 0.0, 0.0, -1.0, x + along, y + down],
            _ => [0.0, -1.0, -1.0, 0.0, x + down, y - along],
        };
        let content = self.content.set_fill_rgb(red, green, blue).begin_text();
        content.set_font(FONT, size).set_text_matrix(matrix).show(Str(&bytes)).end_text();
        Ok(())
    }
}

/// The file that has these pages.
pub(super) fn document(pages: Vec<Page>) -> String {
    let (mut pdf, [catalog, tree, font]) = (Pdf::new(), [1, 2, 3].map(Ref::new));
    let ids: Vec<Ref> = (0..pages.len() as i32).map(|page| Ref::new(4 + 2 * page)).collect();
    // pdfLaTeX warns of a later version.
    pdf.set_version(1, 4);
    pdf.set_binary_marker(&[0xc2, 0xa7, 0xc2, 0xb6]);
    pdf.catalog(catalog).pages(tree);
    pdf.pages(tree).kids(ids.iter().copied()).count(ids.len() as i32);
    pdf.type1_font(font).base_font(Name(b"Helvetica")).encoding_predefined(Name(b"WinAnsiEncoding"));
    for (Page { size, content }, id) in pages.into_iter().zip(ids) {
        let (stream, height) = (Ref::new(id.get() + 1), COLUMN_POINTS * size.1 as f32 / size.0 as f32);
        let mut page = pdf.page(id);
        page.parent(tree).media_box(Rect::new(0.0, 0.0, COLUMN_POINTS, height)).contents(stream);
        page.resources().fonts().pair(FONT, font);
        page.finish();
        pdf.stream(stream, &content.finish());
    }
    String::from_utf8_lossy(&pdf.finish()).into_owned()
}

//! Two kinds of chart, as SVG. Each carries its own title and key, so that it can stand alone.

use std::ops::Range;

use plotters::coord::Shift;
use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::bench::results::range;
use crate::bench::setting::Contender;

type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub type Drawn<T> = Result<T, DrawingAreaErrorKind<std::io::Error>>;

const WIDTH: i32 = 880;
const EDGE: i32 = 20;
/// The height of the title, the subtitle and the key.
const HEAD: i32 = 100;
const FOOT: i32 = 28;
/// The steps between ticks, times a power of ten.
const ROUND: [f64; 3] = [1.0, 2.0, 5.0];
const INK: RGBColor = RGBColor(28, 33, 40);
const MUTED: RGBColor = RGBColor(87, 96, 106);
const GRID: RGBColor = RGBColor(226, 230, 234);

/// Blues cooperate and oranges are preempted. They differ in lightness too, for the colour-blind.
fn colour(contender: Contender) -> RGBColor {
    match contender {
        Contender::SingleThreaded => RGBColor(11, 70, 160),
        Contender::MultiThreaded => RGBColor(50, 150, 215),
        Contender::ThreadPerQuery => RGBColor(160, 45, 10),
        Contender::ThreadPerConnection => RGBColor(228, 125, 15),
    }
}

pub struct Chart {
    pub title: String,
    /// The setting, and which direction is better.
    pub subtitle: String,
    /// A caveat, written at the foot.
    pub note: Option<&'static str>,
    pub format: fn(f64) -> String,
    pub body: Body,
}

pub enum Body {
    Lines(Lines),
    Bars(Vec<Bar>),
}

pub struct Lines {
    pub x_title: &'static str,
    pub y_title: &'static str,
    /// Whether figures of very different sizes get a logarithmic axis.
    pub may_be_log: bool,
    /// The position and the label of each step.
    pub steps: Vec<(f64, String)>,
    pub series: Vec<(Contender, Vec<(f64, f64)>)>,
}

pub struct Bar {
    /// Written above the first of the neighbours that share it.
    pub group: String,
    pub label: String,
    pub contender: Contender,
    pub value: Option<f64>,
}

impl Chart {
    /// Nothing, if there is no figure to draw.
    pub fn svg(&self) -> Drawn<Option<String>> {
        let (values, height): (Vec<f64>, i32) = match &self.body {
            Body::Lines(lines) => {
                let points = lines.series.iter().flat_map(|(_, points)| points);
                (points.map(|point| point.1).collect(), 370)
            }
            Body::Bars(bars) => (
                bars.iter().filter_map(|bar| bar.value).collect(),
                bar_rows(bars).last().map_or(0, |y| y + 30),
            ),
        };
        let Some((least, most)) = range(values.into_iter()) else {
            return Ok(None);
        };
        let mut svg = String::new();
        {
            let bottom = HEAD + height;
            let size = (
                WIDTH as u32,
                (bottom + self.note.map_or(0, |_| FOOT)) as u32,
            );
            let whole = SVGBackend::with_string(&mut svg, size).into_drawing_area();
            // With a ground of its own, it reads as well on a dark page.
            whole.fill(&WHITE)?;
            if let Some(note) = self.note {
                whole.draw_text(note, &plain(17, MUTED), (EDGE, bottom + 8))?;
            }
            let (canvas, _) = whole.split_vertically(bottom);
            self.draw_head(&canvas)?;
            match &self.body {
                Body::Lines(lines) => {
                    self.draw_lines(&canvas, lines, Axis::fit(least, most, lines.may_be_log))?;
                }
                Body::Bars(bars) => self.draw_bars(&canvas, bars, most)?,
            }
            whole.present()?;
        }
        Ok(Some(svg))
    }

    fn draw_head(&self, canvas: &Canvas<'_>) -> Drawn<()> {
        canvas.draw_text(&self.title, &bold(25, INK), (EDGE, 26))?;
        canvas.draw_text(&self.subtitle, &plain(17, MUTED), (EDGE, 52))?;
        let sides = ["cooperative: async tasks", "preemptive: OS threads"];
        for ((x, side), pair) in [EDGE, 270]
            .into_iter()
            .zip(sides)
            .zip(Contender::ALL.chunks(2))
        {
            marker(canvas, pair[0], (x + 5, 77))?;
            marker(canvas, pair[1], (x + 20, 77))?;
            canvas.draw_text(side, &plain(17, MUTED), (x + 33, 77))?;
        }
        Ok(())
    }

    fn draw_lines(&self, canvas: &Canvas<'_>, lines: &Lines, y: Axis) -> Drawn<()> {
        const NAMES: i32 = 270;
        let scale = if y.log { " (log scale)" } else { "" };
        let x = Axis::through(lines.steps.iter().map(|step| step.0).collect());
        let mut chart = ChartBuilder::on(canvas)
            .margin_top(HEAD + 5)
            .margin_left(EDGE - 5)
            .margin_right(NAMES)
            .margin_bottom(12)
            .x_label_area_size(48)
            .y_label_area_size(88)
            .build_cartesian_2d(x, y)?;
        let step_label = |x: &f64| {
            let step = lines.steps.iter().find(|step| step.0 == *x);
            step.map(|step| step.1.clone()).unwrap_or_default()
        };
        chart
            .configure_mesh()
            .disable_x_mesh()
            .light_line_style(TRANSPARENT)
            .bold_line_style(GRID)
            .axis_style(MUTED)
            .label_style(("sans-serif", 17, &MUTED))
            .axis_desc_style(("sans-serif", 17, &INK))
            .x_desc(lines.x_title)
            .y_desc(format!("{}{scale}", lines.y_title))
            .x_label_formatter(&step_label)
            .y_label_formatter(&|&y| {
                if y == 0.0 {
                    "0".to_owned()
                } else {
                    (self.format)(y)
                }
            })
            .draw()?;

        let mut ends = Vec::new();
        for (contender, points) in lines.series.iter().rev() {
            let stroke = colour(*contender).stroke_width(2);
            chart.draw_series(LineSeries::new(points.iter().copied(), stroke))?;
            for point in points {
                marker(canvas, *contender, chart.backend_coord(point))?;
            }
            ends.extend(
                points
                    .last()
                    .map(|end| (chart.backend_coord(end), *contender, end.1)),
            );
        }
        // Each line is named where it ends, moved down if the name above is in the way.
        ends.sort_by(|a, b| b.2.total_cmp(&a.2));
        let mut free = 0;
        for ((x, y), contender, value) in ends {
            let (place, colour) = ((WIDTH - NAMES + 14, y.max(free)), colour(contender));
            let leader = vec![(x + 7, y), (place.0 - 4, place.1)];
            canvas.draw(&PathElement::new(leader, colour.mix(0.35)))?;
            let name = format!("{contender}: {}", (self.format)(value));
            canvas.draw_text(&name, &bold(17, colour), place)?;
            free = place.1 + 19;
        }
        Ok(())
    }

    fn draw_bars(&self, canvas: &Canvas<'_>, bars: &[Bar], most: f64) -> Drawn<()> {
        const ZERO: i32 = 250;
        const LONGEST: f64 = 520.0;
        let mut group = "";
        for (bar, y) in bars.iter().zip(bar_rows(bars)) {
            let y = HEAD + y;
            if bar.group != group {
                group = &bar.group;
                canvas.draw_text(group, &bold(18, INK), (EDGE, y - 24))?;
            }
            let right_aligned = plain(17, INK).pos(Pos::new(HPos::Right, VPos::Center));
            canvas.draw_text(&bar.label, &right_aligned, (ZERO - 10, y))?;
            let length = bar.value.map_or(0.0, |value| value / most * LONGEST);
            let end = ZERO + (length as i32).max(1);
            let fill = colour(bar.contender).filled();
            canvas.draw(&Rectangle::new([(ZERO, y - 9), (end, y + 9)], fill))?;
            let figure = bar.value.map_or("no result".to_owned(), self.format);
            canvas.draw_text(&figure, &bold(17, INK), (end + 8, y))?;
        }
        Ok(())
    }
}

/// The middle of each bar, with room left for the name of each group.
fn bar_rows(bars: &[Bar]) -> impl Iterator<Item = i32> {
    bars.iter().scan((-12, ""), |(y, group), bar| {
        *y += if bar.group == *group { 25 } else { 55 };
        *group = &bar.group;
        Some(*y)
    })
}

fn marker(canvas: &Canvas<'_>, contender: Contender, (x, y): (i32, i32)) -> Drawn<()> {
    let fill = colour(contender).filled();
    if contender.is_cooperative() {
        canvas.draw(&Circle::new((x, y), 4, fill))
    } else {
        canvas.draw(&Rectangle::new([(x - 5, y - 5), (x + 5, y + 5)], fill))
    }
}

fn plain(size: i32, colour: RGBColor) -> TextStyle<'static> {
    let font = ("sans-serif", size).into_font();
    font.color(&colour).pos(Pos::new(HPos::Left, VPos::Center))
}

fn bold(size: i32, colour: RGBColor) -> TextStyle<'static> {
    let mut style = plain(size, colour);
    style.font = style.font.style(FontStyle::Bold);
    style
}

/// An axis whose ticks are round numbers, or the steps that were measured.
#[derive(Clone, Debug)]
struct Axis {
    span: Range<f64>,
    log: bool,
    ticks: Vec<f64>,
}

impl Axis {
    fn through(ticks: Vec<f64>) -> Self {
        let (first, last) = range(ticks.iter().copied()).unwrap_or_default();
        let room = (last - first).max(1.0) * 0.04;
        Self {
            span: first - room..last + room,
            log: false,
            ticks,
        }
    }

    /// From zero, unless the small values would then vanish.
    fn fit(least: f64, most: f64, may_be_log: bool) -> Self {
        let log = may_be_log && least > 0.0 && most / least > 6.0;
        let ticks: Vec<f64> = if log {
            let sizes: &[f64] = if most / least > 300.0 { &[1.0] } else { &ROUND };
            let powers = least.log10().floor() as i32..=most.log10().ceil() as i32;
            let all: Vec<f64> = powers
                .flat_map(|power| sizes.iter().map(move |size| size * 10_f64.powi(power)))
                .collect();
            let first = all.iter().rposition(|&tick| tick <= least).unwrap_or(0);
            let last = all.iter().position(|&tick| tick >= most);
            all[first..=last.unwrap_or(all.len() - 1)].to_vec()
        } else {
            let most = most.max(1e-9);
            let unit = 10_f64.powf((most / 8.0).log10().floor());
            let mut sizes = ROUND.into_iter().map(|size| size * unit);
            let size = sizes.find(|size| most / size <= 8.0).unwrap_or(10.0 * unit);
            (0..=(most / size).ceil() as u32)
                .map(|n| f64::from(n) * size)
                .collect()
        };
        Self {
            span: ticks[0]..ticks[ticks.len() - 1],
            log,
            ticks,
        }
    }
}

impl Ranged for Axis {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        let [value, start, end] =
            [*value, self.span.start, self.span.end].map(|v| if self.log { v.log10() } else { v });
        from + (f64::from(to - from) * (value - start) / (end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, _: Hint) -> Vec<f64> {
        self.ticks.clone()
    }

    fn range(&self) -> Range<f64> {
        self.span.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_axis_covers_its_values_with_round_ticks() {
        let ticks = |least, most, may_be_log| Axis::fit(least, most, may_be_log).ticks;
        assert_eq!(ticks(9.0, 47.0, true), [0.0, 10.0, 20.0, 30.0, 40.0, 50.0]);
        assert_eq!(ticks(12.0, 190.0, true), [10.0, 20.0, 50.0, 100.0, 200.0]);
        assert_eq!(ticks(11.0, 9000.0, true), [10.0, 100.0, 1000.0, 10_000.0]);
        assert_eq!(Axis::fit(5.0, 5.0, false).span, 0.0..5.0);
    }
}

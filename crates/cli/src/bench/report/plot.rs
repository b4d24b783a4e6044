//! Two kinds of chart, as SVG. Each carries its own title and key, so that it can stand alone, and
//! is narrow enough to be read on a phone.

use plotters::coord::Shift;
use plotters::coord::ranged1d::{AsRangedCoord, ValueFormatter};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::bench::results::range;
use crate::bench::setting::Contender;

type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub type Drawn<T> = Result<T, DrawingAreaErrorKind<std::io::Error>>;

const WIDTH: i32 = 440;
const EDGE: i32 = 12;
/// The height of a line of text, and of a bar with its gap.
const LINE: i32 = 20;
/// The height of a line chart with its axes, in lines.
const PLOT: usize = 13;
const INK: RGBColor = RGBColor(28, 33, 40);
const MUTED: RGBColor = RGBColor(87, 96, 106);
const GRID: RGBColor = RGBColor(226, 230, 234);

pub struct Chart {
    pub title: &'static str,
    /// The setting, which direction is better, and any caveat.
    pub subtitle: String,
    pub format: fn(f64) -> String,
    pub body: Body,
}

pub enum Body {
    /// The name of the x axis, its evenly spaced steps, and lines with a value for each.
    Lines(&'static str, Vec<String>, Vec<Series>),
    Bars(Vec<Group>),
}

/// A name, which may be empty, and bars that have one value each.
type Group = (String, Vec<Series>);

pub struct Series {
    pub label: String,
    pub contender: Contender,
    pub is_baseline: bool,
    pub values: Vec<Option<f64>>,
    /// The least and the greatest repeat of the first value.
    pub spread: Option<(f64, f64)>,
}

impl Series {
    /// Cool colours cooperate and warm ones are preempted. A baseline is pale.
    fn colour(&self) -> RGBAColor {
        let colour = match self.contender {
            Contender::SingleThreaded => RGBColor(11, 70, 160),
            Contender::MultiThreaded => RGBColor(70, 165, 230),
            Contender::Tokio => RGBColor(0, 135, 110),
            Contender::ThreadPerQuery => RGBColor(160, 45, 10),
            Contender::ThreadPerConnection => RGBColor(235, 135, 15),
            Contender::ThreadPool => RGBColor(215, 95, 150),
        };
        colour.mix(if self.is_baseline { 0.35 } else { 1.0 })
    }

    /// Round for tasks and square for threads, for those who cannot tell the colours apart.
    fn mark(&self, canvas: &Canvas<'_>, (x, y): (i32, i32)) -> Drawn<()> {
        let fill = self.colour().filled();
        match self.contender.is_cooperative() {
            true => canvas.draw(&Circle::new((x, y), 4, fill)),
            false => canvas.draw(&Rectangle::new([(x - 4, y - 4), (x + 4, y + 4)], fill)),
        }
    }
}

impl Chart {
    /// Nothing, if there is no figure to draw.
    pub fn svg(&self) -> Drawn<Option<String>> {
        let (series, height): (Vec<&Series>, usize) = match &self.body {
            Body::Lines(.., lines) => (lines.iter().collect(), PLOT + lines.len().div_ceil(2)),
            Body::Bars(groups) => {
                let bars = Vec::from_iter(groups.iter().flat_map(|group| &group.1));
                let height = bars.len() + groups.iter().filter(|it| !it.0.is_empty()).count();
                (bars, height)
            }
        };
        let values = series.iter().flat_map(|it| it.values.iter().flatten());
        let Some((least, most)) = range(values.copied()) else {
            return Ok(None);
        };
        // Powers of ten, if a linear axis would flatten the small values.
        let decades = (least > 0.0 && most > 12.0 * least)
            .then(|| 10_f64.powf(least.log10().floor()) * 0.99..most * 1.3);
        let subtitle = match (&self.body, &decades) {
            (Body::Lines(..), Some(_)) => format!("{} The scale is logarithmic.", self.subtitle),
            _ => self.subtitle.clone(),
        };
        let subtitle = textwrap::wrap(&subtitle, 58);
        let top = 42 + 17 * subtitle.len() as i32;

        let mut svg = String::new();
        let size = (WIDTH as u32, (top + LINE * height as i32 + EDGE) as u32);
        let canvas = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        // With a ground of its own, it reads as well on a dark page.
        canvas.fill(&WHITE)?;
        canvas.draw_text(self.title, &bold(20), (EDGE, 20))?;
        for (line, y) in subtitle.iter().zip((42..).step_by(17)) {
            canvas.draw_text(line, &plain(MUTED), (EDGE, y))?;
        }
        match (&self.body, decades) {
            (Body::Bars(groups), _) => self.draw_bars(&canvas, top, groups, most)?,
            (_, Some(decades)) => self.draw_lines(&canvas, top, decades.log_scale())?,
            (_, None) => self.draw_lines(&canvas, top, 0.0..most * 1.05)?,
        }
        canvas.present()?;
        drop(canvas);
        Ok(Some(svg))
    }

    fn draw_lines<Y>(&self, canvas: &Canvas<'_>, top: i32, y: Y) -> Drawn<()>
    where
        Y: AsRangedCoord<Value = f64, CoordDescType: ValueFormatter<f64>>,
    {
        let Body::Lines(x_title, steps, lines) = &self.body else {
            return Ok(());
        };
        let bottom = top + LINE * PLOT as i32;
        let (area, _) = canvas.split_vertically(bottom);
        let mut chart = ChartBuilder::on(&area)
            .margin_top(top + 4)
            .margin_right(EDGE)
            .margin_bottom(8)
            .x_label_area_size(42)
            .y_label_area_size(72)
            .build_cartesian_2d(-0.3..steps.len() as f64 - 0.7, y)?;
        // Ticks between the steps get no label.
        let step = |&x: &f64| steps.get(x as usize).filter(|_| x.fract() == 0.0);
        let figure = |&y: &f64| {
            if y > 0.0 {
                (self.format)(y)
            } else {
                0.to_string()
            }
        };
        chart
            .configure_mesh()
            .disable_x_mesh()
            .light_line_style(GRID.mix(0.4))
            .y_max_light_lines(5)
            .bold_line_style(GRID)
            .axis_style(MUTED)
            .label_style(("sans-serif", 17, &MUTED))
            .axis_desc_style(("sans-serif", 17, &INK))
            .x_desc(*x_title)
            .x_labels(steps.len().min(7))
            .y_labels(7)
            .x_label_formatter(&|x| step(x).cloned().unwrap_or_default())
            .y_label_formatter(&figure)
            .draw()?;
        for (n, line) in (0..).zip(lines) {
            let point = |(x, y): (usize, &Option<f64>)| Some((x as f64, (*y)?));
            let points = line.values.iter().enumerate().filter_map(point);
            let stroke = line.colour().stroke_width(2);
            chart.draw_series(LineSeries::new(points.clone(), stroke))?;
            for point in points {
                line.mark(canvas, chart.backend_coord(&point))?;
            }
            let (x, y) = (EDGE + 16 + n % 2 * WIDTH / 2, bottom + 10 + n / 2 * LINE);
            line.mark(canvas, (x - 10, y))?;
            canvas.draw_text(&line.label, &plain(INK), (x, y))?;
        }
        Ok(())
    }

    fn draw_bars(&self, canvas: &Canvas<'_>, top: i32, groups: &[Group], most: f64) -> Drawn<()> {
        const ZERO: i32 = 170;
        // A spread that would leave the chart is cut short.
        let x = |value: f64| ZERO + ((value / most * 170.0) as i32).clamp(1, 195);
        let mut y = top + LINE / 2;
        for (name, bars) in groups {
            canvas.draw_text(name, &bold(17), (EDGE, y + 1))?;
            y += if name.is_empty() { 0 } else { LINE };
            for bar in bars {
                let right_aligned = plain(INK).pos(Pos::new(HPos::Right, VPos::Center));
                canvas.draw_text(&bar.label, &right_aligned, (ZERO - 8, y))?;
                let (value, end) = (bar.values[0], bar.values[0].map_or(ZERO, x));
                let corners = [(ZERO, y - 7), (end, y + 7)];
                canvas.draw(&Rectangle::new(corners, bar.colour().filled()))?;
                let (low, high) = value.and(bar.spread).unwrap_or_default();
                canvas.draw(&PathElement::new([(x(low), y), (x(high), y)], INK))?;
                let figure = value.map_or("no result".to_owned(), self.format);
                canvas.draw_text(&figure, &bold(17), (end.max(x(high)) + 6, y))?;
                y += LINE;
            }
        }
        Ok(())
    }
}

fn plain(colour: RGBColor) -> TextStyle<'static> {
    let font = ("sans-serif", 17).into_font();
    font.color(&colour).pos(Pos::new(HPos::Left, VPos::Center))
}

fn bold(size: i32) -> TextStyle<'static> {
    let font = ("sans-serif", size, FontStyle::Bold).into_font();
    font.color(&INK).pos(Pos::new(HPos::Left, VPos::Center))
}

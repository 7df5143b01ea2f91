//! Draws an event: its hits, and the fitted helices.

use std::fmt::Write;

use isokern_kernels::tracking::{Detector, Hit, Reconstruction, Track};

const GEV_PER_TESLA_CM: f64 = 0.002_997_924_58;
const SEGMENTS: u32 = 12;
/// More would only make the file long, and the picture black.
const MAX_TRACKS: usize = 2000;
const MAX_SPARE_HITS: usize = 2000;
/// In cm. The acceptance may have no extent in z at all.
const MIN_HALF_LENGTH: f64 = 1.0;
/// Half the side of a view, in pixels.
const HALF: f64 = 500.0;

pub fn figures(detector: &Detector, hits: &[Hit], found: &Reconstruction) -> String {
    let radii: Vec<_> = detector.layers.iter().map(|layer| layer.radius).collect();
    let outermost = radii[radii.len() - 1];
    let scale = 0.98 * HALF / outermost;
    let circles = radii.iter().map(|r| format!(r#"<circle class="layer" r="{:.1}"/>"#, r * scale));
    let across = view(detector, hits, found, |[x, y, _], _| (x * scale, -y * scale));

    let reach = detector.acceptance.max_vertex_z + outermost * detector.acceptance.max_eta.sinh();
    let length = reach.max(MIN_HALF_LENGTH);
    let (z_scale, levels) = (HALF / length, radii.iter().flat_map(|r| [r * scale, -r * scale]));
    let lines = levels.map(|y| format!(r#"<path class="layer" d="M-{HALF} {y:.1}H{HALF}"/>"#));
    let along =
        view(detector, hits, found, |[x, y, z], side| (z * z_scale, -x.hypot(y).copysign(side) * scale));

    let figure = |title: &str, note: String, layers: String, content: String| {
        format!(
            r#"<figure><figcaption>{title} <span>{note}</span></figcaption><svg role="img" aria-label="{title}" viewBox="-{HALF} -{HALF} {side} {side}">{layers}{content}</svg></figure>"#,
            side = 2.0 * HALF
        )
    };
    figure("Seen from +z", format!("radius {outermost} cm"), circles.collect(), across)
        + &figure("Radius against z", format!("z within ±{length:.0} cm"), lines.collect(), along)
}

/// `project` also gets a number whose sign says in which half of the detector the point's track ends.
fn view(
    detector: &Detector,
    hits: &[Hit],
    found: &Reconstruction,
    project: impl Fn([f64; 3], f64) -> (f64, f64),
) -> String {
    let position = |hit: usize| hits[hit].position.map(f64::from);
    let dot = |dots: &mut String, (x, y): (f64, f64)| *dots += &format!("M{x:.0} {y:.0}h0");
    let (mut svg, mut used, mut spare) = (String::new(), String::new(), String::new());
    for track in found.tracks.iter().take(MAX_TRACKS) {
        let Some([x, y, _]) = track.hits().last().map(position) else { continue };
        let points: String = helix(track, detector.field, x.hypot(y))
            .map(|point| project(point, y))
            .map(|(x, y)| format!("{x:.1},{y:.1} "))
            .collect();
        let class = if track.charge > 0 { "positive" } else { "negative" };
        let opacity = (0.55 * track.perigee.pt).clamp(0.2, 0.9);
        let _ = write!(svg, r#"<polyline class="{class}" stroke-opacity="{opacity:.2}" points="{points}"/>"#);
        track.hits().for_each(|hit| dot(&mut used, project(position(hit), y)));
    }
    let mut is_spare = vec![true; hits.len()];
    found.tracks.iter().flat_map(Track::hits).for_each(|hit| is_spare[hit] = false);
    for point in (0..hits.len()).filter(|&hit| is_spare[hit]).take(MAX_SPARE_HITS).map(position) {
        dot(&mut spare, project(point, point[1]));
    }
    format!(r#"{svg}<path class="used" d="{used}"/><path class="spare" d="{spare}"/>"#)
}

/// Points of a track from its perigee to a radius.
fn helix(track: &Track, field: f64, radius: f64) -> impl Iterator<Item = [f64; 3]> {
    let [pt, phi, eta, d0, z0] = track.perigee.to_array().map(f64::from);
    let curvature = -f64::from(track.charge) * GEV_PER_TESLA_CM * field / pt;
    let half_turn = (0.5 * curvature * radius).clamp(-1.0, 1.0).asin();
    (0..=SEGMENTS).map(move |step| {
        let angle = half_turn * f64::from(step) / f64::from(SEGMENTS);
        let (chord, path) = (2.0 * angle.sin() / curvature, 2.0 * angle / curvature);
        let (x, y) = (chord * (phi + angle).cos(), chord * (phi + angle).sin());
        [x - d0 * phi.sin(), y + d0 * phi.cos(), z0 + path * eta.sinh()]
    })
}

//! The tracks and vertices files. Each number has the fewest digits that read back as the same `f32`.

use std::io::{self, Write};

use isokern_kernels::tracking::Reconstruction;

use super::Event;

pub const TRACKS_HEADER: &str =
    "event,track,charge,pt,phi,eta,d0,z0,sigma_pt,sigma_phi,sigma_eta,sigma_d0,sigma_z0,chi2,ndf,hits";
pub const VERTICES_HEADER: &str = "event,z,sigma_z,chi2,ndf,tracks";

pub fn write_tracks(event: &Event, found: &Reconstruction, out: &mut dyn Write) -> io::Result<()> {
    for (number, track) in found.tracks.iter().enumerate() {
        write!(out, "{},{number},{}", event.id, track.charge)?;
        for value in track.perigee.to_array().into_iter().chain(track.sigma.to_array()) {
            write!(out, ",{value:?}")?;
        }
        write!(out, ",{:?},{}", track.chi2, track.ndf)?;
        for (i, hit) in track.hits().enumerate() {
            write!(out, "{}{}", if i == 0 { ',' } else { ' ' }, event.first_row + hit as u64)?;
        }
        writeln!(out)?;
    }
    Ok(())
}

pub fn write_vertex(event: &Event, found: &Reconstruction, out: &mut dyn Write) -> io::Result<()> {
    let Some(vertex) = found.vertex else { return Ok(()) };
    let (id, tracks) = (event.id, vertex.tracks);
    writeln!(out, "{id},{:?},{:?},{:?},{},{tracks}", vertex.z, vertex.sigma_z, vertex.chi2, tracks - 1)
}

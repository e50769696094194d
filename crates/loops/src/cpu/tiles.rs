//! Chooses whether and how to tile a band, and which loop over tiles runs on threads.

use std::cmp::Reverse;

use loopwright_isl::Result;

use super::Mapper;
use super::fuse::STRIP_ROWS;
use crate::locality::{Nest, Stride};
use crate::schedule::{Member, Pattern, Role, Tree};

const LARGEST_SIDE: u32 = 64;
const SMALLEST_SIDE: u32 = 4;
const ENOUGH_TILES: i128 = 16;

impl Mapper<'_> {
    /// The loops over the tiles of a band, outermost first, or none if it is better left whole.
    pub(super) fn tiles(&self, band: &[Member], child: &Tree) -> Result<Vec<Member>> {
        if band.len() < 2 || self.is_in_triangle {
            return Ok(Vec::new());
        }
        let model = self.dependences.model;
        let nest = Nest { model, outer: &self.outer, band };
        let parallel = self.parallel(band)?;
        let innermost = if child.has_loops() { None } else { Some(self.best_innermost(band)?) };
        let needs_threads = !self.is_on_threads() && parallel.contains(&false);
        let wanted = match innermost {
            _ if self.options.always || self.options.tile.is_some() => true,
            Some(inner) => needs_threads || nest.crosses_rows(inner) || nest.reuses_everything(),
            None => needs_threads && !parallel.contains(&true),
        };
        if !wanted {
            return Ok(Vec::new());
        }

        let is_stencil = innermost.is_some_and(|inner| inner > 0) && !parallel.contains(&true);
        let mirror = if is_stencil { self.mirror(band)? } else { None };
        let sizes = match self.options.tile {
            Some(size) => vec![size; band.len()],
            None if mirror.is_some() => self.diamond_sizes(nest),
            None => self.tile_sizes(nest, innermost, &parallel),
        };
        let mut tiles: Vec<_> =
            band.iter().zip(&sizes).map(|(member, &size)| member.strips(size)).zip(parallel).collect();
        if let Some(mirror) = mirror {
            tiles[0].0 = mirror.strips(sizes[0]).through(Pattern::Diamonds);
        }
        // One tile that holds a whole loop, or a whole strip of it, needs no loop.
        let mut is_in_strip = band.iter().zip(&sizes).map(|(member, &size)| {
            let is_strip = |outer: &Member| {
                outer.role.tile.is_some_and(|own| own <= size && outer.rows == member.strips(own).rows)
            };
            self.outer.iter().any(is_strip)
        });
        tiles.retain(|(tile, _)| is_in_strip.next() == Some(false) && tile.extent(model).known() != Some(1));
        Ok(self.share_out(tiles))
    }

    /// Orders loops over tiles, each given with whether it is parallel, and gives them threads.
    pub(super) fn share_out(&self, mut tiles: Vec<(Member, bool)>) -> Vec<Member> {
        let model = self.dependences.model;
        // Parallel loops go first, and of those the ones with enough tiles to share out.
        let enough = |tile: &Member| tile.extent(model).typical().min(ENOUGH_TILES);
        tiles.sort_by_key(|(tile, is_parallel)| Reverse(is_parallel.then(|| enough(tile))));
        let parallel_count = tiles.iter().filter(|(_, is_parallel)| *is_parallel).count();
        let mut tiles: Vec<_> = tiles.into_iter().map(|(tile, _)| tile).collect();
        let mut place = self.clone();
        for tile in &mut tiles[..parallel_count] {
            tile.role.threads = place.threads_for(tile);
            place = place.inside(tile);
        }
        if parallel_count == 0 && tiles.len() >= 2 {
            self.make_wavefront(&mut tiles);
        }
        tiles
    }

    /// Tiles `(a, b)` with the same `a + b` are independent, because no dependence in a band goes backwards.
    fn make_wavefront(&self, tiles: &mut [Member]) {
        let front = Member { role: Role { is_wavefront: true, ..tiles[0].role.clone() }, ..tiles[0].plus(&tiles[1]) };
        if let Some(threads) = self.inside(&front).threads_for(&tiles[1]) {
            tiles[0] = front;
            tiles[1].role.threads = Some(threads);
        }
    }

    /// The iterations along the innermost loop of a tile or strip. They are enough for the vector loop and the
    /// prefetcher to get going, and few enough for the first-level cache to hold the rows in use.
    pub(super) fn row_length(&self, nest: Nest, has_reuse: bool) -> u32 {
        let rows = if has_reuse { 16 } else { 8 };
        (self.options.cpu.l1_bytes / rows).clamp(1024, 8192) as u32 / nest.element_bytes()
    }

    /// A diamond is as wide as its side. Along time, the tiles of the further loops lean by as much.
    fn diamond_sizes(&self, nest: Nest) -> Vec<u32> {
        let (row, bytes) = (self.row_length(nest, false), u64::from(nest.element_bytes() * nest.arrays()));
        let elements = |cache: u64| (cache / bytes) as u32;
        let below = |size: u32| 1 << size.max(SMALLEST_SIDE).ilog2();
        match nest.band.len() {
            2 => vec![below(elements(self.options.cpu.l1_bytes) / 2); 2],
            3 => vec![below(elements(self.options.cpu.l2_bytes) / row / 2); 2].into_iter().chain([row]).collect(),
            count => [vec![LARGEST_SIDE / 4; 2], vec![SMALLEST_SIDE * 2; count - 3], vec![row]].concat(),
        }
    }

    /// Long rows, and the largest other sides with which a tile fits half the second-level cache.
    fn tile_sizes(&self, nest: Nest, innermost: Option<usize>, parallel: &[bool]) -> Vec<u32> {
        let mut sizes = vec![LARGEST_SIDE; nest.band.len()];
        let rows = innermost.filter(|&inner| !nest.crosses_rows(inner));
        if let Some(inner) = rows {
            sizes[inner] = self.row_length(nest, nest.reuses_everything());
        }
        if innermost.is_none() || rows.is_none() {
            sizes.fill(LARGEST_SIDE / 2);
        }
        // Along a batch, every iteration has data of its own. A few together can still overlap their waits.
        for position in (0..sizes.len()).filter(|&position| parallel[position] && Some(position) != innermost) {
            if nest.strides(position).iter().all(|&(_, stride)| stride == Stride::Scattered) {
                sizes[position] = if innermost.is_some_and(|inner| !parallel[inner]) { STRIP_ROWS } else { 1 };
            }
        }
        let extents: Vec<_> = nest.band.iter().map(|member| member.extent(nest.model).typical()).collect();
        let used = |sizes: &[u32]| -> Vec<u32> {
            sizes.iter().zip(&extents).map(|(&size, &extent)| extent.clamp(1, size.into()) as u32).collect()
        };
        while nest.footprint(&used(&sizes)) > self.options.cpu.l2_bytes as f64 / 2.0 {
            let shrinkable = (0..sizes.len()).rev().filter(|&n| Some(n) != rows && sizes[n] > SMALLEST_SIDE);
            let Some(largest) = shrinkable.max_by_key(|&n| sizes[n]) else { break };
            sizes[largest] /= 2;
        }
        sizes
    }
}

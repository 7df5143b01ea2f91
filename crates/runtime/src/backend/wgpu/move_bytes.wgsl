// Copies or fills a range of bytes that need not start or end at a word. One thread owns each word.

struct Job {
    start: u32,
    length: u32,
    source_start: u32,
    pattern: u32,
    is_copy: u32,
}

@group(0) @binding(0) var<storage, read_write> destination: array<u32>;
@group(0) @binding(1) var<storage, read> source: array<u32>;
@group(0) @binding(2) var<storage, read> given: Job;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    let job = given;
    let first = job.start / 4u;
    let last_byte = job.start + job.length - 1u;
    for (var word = first + id.x; word <= last_byte / 4u; word += 64u * groups.x) {
        // The job covers `count` bytes of this word, after the first `skip`.
        let skip = select(0u, job.start % 4u, word == first);
        let count = min(last_byte - 4u * word, 3u) + 1u - skip;
        var bits = job.pattern >> (8u * skip);
        if job.is_copy != 0u {
            let at = job.source_start + (4u * word + skip - job.start);
            bits = source[at / 4u] >> (8u * (at % 4u));
            if at % 4u + count > 4u {
                bits |= source[at / 4u + 1u] << (32u - 8u * (at % 4u));
            }
        }
        if count < 4u {
            bits = insertBits(destination[word], bits, 8u * skip, 8u * count);
        }
        destination[word] = bits;
    }
}

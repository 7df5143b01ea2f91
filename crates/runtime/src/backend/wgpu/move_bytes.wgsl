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
@group(0) @binding(2) var<storage, read> job: Job;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    let last = (job.start + job.length - 1u) / 4u;
    for (var word = job.start / 4u + id.x; word <= last; word += 64u * groups.x) {
        var value = destination[word];
        for (var byte = 0u; byte < 4u; byte++) {
            // This wraps for a byte before the start.
            let offset = 4u * word + byte - job.start;
            if offset < job.length {
                var bits = job.pattern >> (8u * byte);
                if job.is_copy != 0u {
                    let at = job.source_start + offset;
                    bits = source[at / 4u] >> (8u * (at % 4u));
                }
                value = insertBits(value, bits, 8u * byte, 8u);
            }
        }
        destination[word] = value;
    }
}

//! TCP segments with any flags, numbers and overlaps, in an otherwise well-formed capture of MQTT's port.
#![no_main]

use iopkit_fuzz::PACKS;

const PCAP_HEADER_FOR_RAW_IP: [u32; 6] = [0xA1B2_C3D4, 0x0004_0002, 0, 0, 65_535, 101];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut file: Vec<u8> = PCAP_HEADER_FOR_RAW_IP.iter().flat_map(|word| word.to_le_bytes()).collect();
    let (mut rest, mut seconds) = (bytes, 0);
    while let [kind, flags, sequence, acknowledged, length, after @ ..] = rest {
        let payload;
        (payload, rest) = after.split_at(usize::from(*length % 32).min(after.len()));
        let mut ports = [40_000 + u16::from(kind >> 1 & 1), 1883];
        ports.rotate_left(usize::from(kind & 1));
        // Numbers start just below the wrap, and may jump far.
        let number =
            |low: u8| (u32::MAX - 40).wrapping_add(u32::from(low) << if kind & 4 == 0 { 0 } else { 24 });
        let size = 40 + payload.len() as u16;
        let cut = u32::from(kind >> 3 & 1);
        seconds += u32::from(kind >> 4);
        file.extend(
            [seconds, 0, u32::from(size) - cut, size.into()].iter().flat_map(|word| word.to_le_bytes()),
        );
        file.extend(
            [&[0x45, 0][..], &size.to_be_bytes(), &[0, 0, 0, 0, 64, 6, 0, 0, 127, 0, 0, 1, 127, 0, 0, 1]]
                .concat(),
        );
        file.extend(ports.iter().flat_map(|port| port.to_be_bytes()));
        file.extend(
            [number(*sequence), number(*acknowledged)].iter().flat_map(|number| number.to_be_bytes()),
        );
        file.extend([&[0x50, *flags, 0xFF, 0xFF, 0, 0, 0, 0], payload].concat());
        file.truncate(file.len() - cut as usize);
    }
    PACKS[0].judge_capture(&file);
});

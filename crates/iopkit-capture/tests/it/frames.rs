use std::time::Duration;

use etherparse::PacketBuilder;
use iopkit_capture::{CaptureError, FileDamage, Omission, SessionEvent};
use iopkit_wire::{Recorder, Transport};

use crate::support::{
    RAW_IP, address, conversation, decode_capture, encode_message, find_omission, format_events, pcap,
    pcap_every, protocol, try_decode_capture, udp,
};

fn request() -> Vec<u8> {
    encode_message("coap", "CON{code: 1, id: 1, path: \"/temperature\"}")
}

#[test]
fn every_link_type_gives_the_same_message() {
    let mut ipv6 = Vec::new();
    PacketBuilder::ipv6([1; 16], [2; 16], 64).udp(40000, 7000).write(&mut ipv6, &request()).unwrap();
    for (ether_type, packet) in [([0x08, 0], udp(40000, 7000, &request())), ([0x86, 0xDD], ipv6)] {
        for (link_type, header) in [
            (0, vec![2, 0, 0, 0]),
            (108, vec![0, 0, 0, 30]),
            (RAW_IP, vec![]),
            (1, [&[0; 12][..], &ether_type].concat()),
            (1, [&[0; 12][..], &[0x88, 0xA8, 0, 1, 0x81, 0, 0, 2], &ether_type].concat()),
            (1, [&[0; 12][..], &[0x88, 0x64, 0x11, 0, 0, 1, 0, 0, 0, 0x21]].concat()),
            (1, [&[0; 12][..], &[0x88, 0x47, 0, 0, 0, 9, 0, 0, 1, 9]].concat()),
            (113, [&[0; 14][..], &ether_type].concat()),
            (276, [&ether_type[..], &[0; 18]].concat()),
        ] {
            let padded = [&header[..], &packet, &[0xFF; 4]].concat();
            let (events, _) =
                decode_capture(&protocol("coap"), &[], &pcap_every(Duration::ZERO, link_type, &[padded]));
            assert_eq!(format_events(&events), "1>CON", "link type {link_type}");
        }
    }
    let (_, summary) =
        decode_capture(&protocol("coap"), &[], &pcap_every(Duration::ZERO, 127, &[vec![0; 9]]));
    assert_eq!(find_omission(&summary, Omission::LinkType(127)), (1, 1));
}

#[test]
fn fragments_are_put_together_in_any_order() {
    let whole = udp(40000, 7000, &request());
    let fragment = |range: std::ops::Range<usize>, more: u8| {
        let mut packet = [&whole[..20], &whole[20..][range.clone()]].concat();
        packet[3] = packet.len() as u8;
        (packet[6], packet[7]) = (more << 5, range.start as u8 / 8);
        packet
    };
    let (first, last) = (fragment(0..16, 1), fragment(16..whole.len() - 20, 0));
    assert_eq!(
        format_events(&decode_capture(&protocol("coap"), &[], &pcap(&[last, first.clone()])).0),
        "1>CON"
    );
    assert!(
        decode_capture(&protocol("coap"), &[7000], &pcap(&[first]))
            .1
            .omissions
            .contains_key(&Omission::LostFragment)
    );
}

#[test]
fn a_frame_seen_on_two_interfaces_counts_once_and_a_retransmission_twice() {
    let frames = vec![udp(40000, 7000, &request()); 2];
    let every = |interval| {
        format_events(&decode_capture(&protocol("coap"), &[], &pcap_every(interval, RAW_IP, &frames)).0)
    };
    assert_eq!(every(Duration::from_micros(20)), "1>CON");
    assert_eq!(every(Duration::from_secs(2)), "1>CON 1>CON");
}

#[test]
fn a_cut_off_datagram_is_counted_and_not_decoded() {
    let mut frame = udp(40000, 7000, &request());
    frame.pop();
    let (events, summary) = decode_capture(&protocol("coap"), &[7000], &pcap(&[frame]));
    assert_eq!((events, find_omission(&summary, Omission::TruncatedDatagram)), (vec![], (1, 1)));
}

#[test]
fn other_traffic_is_skipped_and_its_ports_are_listed() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut noise = || (0..random.usize(1..60)).map(|_| random.u8(..)).collect::<Vec<_>>();
    let mut frames: Vec<_> = (0..3000).map(|_| udp(40000, 443, &noise())).collect();
    let stream: Vec<_> = (0..200).map(|_| noise()).collect();
    frames.extend(
        conversation([40001, 22], 0, &stream.iter().map(|bytes| (1, &bytes[..])).collect::<Vec<_>>())
            .drain(2..),
    );
    frames.extend(conversation([40002, 8883], 0, &[(0, b"\x16\x03\x01\x02\x00\x01\x00\x01\xFC\x03\x03")]));
    for codec in ["mqtt", "coap", "sip"] {
        let (events, summary) = decode_capture(&protocol(codec), &[], &pcap(&frames));
        assert_eq!(events, [], "{codec}");
        let ports = [((Transport::Tcp, 22), 200), ((Transport::Tcp, 8883), 1), ((Transport::Udp, 443), 3000)];
        assert_eq!(summary.frame_counts_by_port, ports.into());
    }
    assert!(
        decode_capture(&protocol("mqtt"), &[8883], &pcap(&frames))
            .1
            .omissions
            .contains_key(&Omission::OtherProtocol)
    );
}

#[test]
fn another_version_is_counted_and_not_decoded() {
    let frames = conversation(
        [40000, 1883],
        0,
        &[(0, b"\x10\x0D\0\x04MQTT\x05\x02\0\x0A\0\0\0"), (1, b"\x20\x03\0\0\0")],
    );
    let (events, summary) = decode_capture(&protocol("mqtt"), &[], &pcap(&frames));
    assert_eq!(
        (format_events(&events).as_str(), find_omission(&summary, Omission::OtherVersion("MQTT 5".into()))),
        ("1>open", (3, 1))
    );
}

#[test]
fn what_only_mqtt_5_allows_is_a_gap_in_a_connection_that_was_joined() {
    let ping = encode_message("mqtt", "PINGREQ");
    let (puback, suback, disconnect, alias) =
        (b"\x40\x03\0\x01\x10", b"\x90\x04\0\x01\0\x87", b"\xE0\0", b"\x30\x06\0\0\x03\x23\0\x01");
    for packet in [&puback[..], suback, disconnect, alias] {
        let frames = conversation(
            [40000, 1883],
            0,
            &[(0, &ping), (1, &encode_message("mqtt", "PINGRESP")), (1, packet)],
        );
        assert_eq!(
            format_events(&decode_capture(&protocol("mqtt"), &[], &pcap(&frames[2..5])).0),
            "1>PINGREQ 1<PINGRESP 1:gap"
        );
    }
}

pub fn recording() -> Vec<u8> {
    let (client, server, time) = (address(40000), address(7000), Duration::from_secs(1_700_000_000));
    let mut recorder = Recorder::new(Vec::new()).unwrap();
    recorder.open(time, client, server).unwrap();
    recorder.stream(time, client, server, &encode_message("mqtt", "CONNECT{client: c}")).unwrap();
    recorder
        .stream(time + Duration::from_millis(1500), server, client, &encode_message("mqtt", "CONNACK"))
        .unwrap();
    recorder.datagram(time, client, server, &request()).unwrap();
    recorder.close(time, server, client).unwrap();
    recorder.finish()
}

#[test]
fn a_recording_reads_back() {
    let (events, summary) = decode_capture(&protocol("mqtt"), &[], &recording());
    assert_eq!(format_events(&events), "1>open 1>CONNECT 1<CONNACK 1<close");
    assert!(
        matches!(&events[3], SessionEvent::Message { stamp, .. } if (stamp.frame, stamp.time.as_millis()) == (5, 1500))
    );
    assert_eq!((summary.damage, summary.omissions.len()), (None, 0));
    assert_eq!(format_events(&decode_capture(&protocol("coap"), &[], &recording()).0), "1>CON");
}

#[test]
fn a_truncated_file_is_read_as_far_as_it_goes() {
    let file = recording();
    let (events, summary) = decode_capture(&protocol("mqtt"), &[], &file[..file.len() - 5]);
    assert_eq!((format_events(&events).as_str(), summary.end.frame), ("1>open 1>CONNECT 1<CONNACK", 6));
    assert_eq!(summary.damage, Some(FileDamage::IncompleteRecord));
    let error = try_decode_capture(&protocol("mqtt"), &[], b"hello").unwrap_err();
    assert!(matches!(error, CaptureError::NotACapture(FileDamage::UnknownMagicNumber)));
}

#[test]
fn idle_sessions_end_before_the_capture_does() {
    let frames: Vec<_> = (0..100).map(|client| udp(40000 + client, 7000, &request())).collect();
    let (events, _) =
        decode_capture(&protocol("coap"), &[], &pcap_every(Duration::from_secs(100), RAW_IP, &frames));
    let open = events.iter().scan(0, |open, event| {
        *open += i32::from(matches!(event, SessionEvent::Begin(_)))
            - i32::from(matches!(event, SessionEvent::End { .. }));
        Some(*open)
    });
    let open: Vec<_> = open.collect();
    assert!(open.iter().all(|open| *open < 10) && open.last() == Some(&0), "{open:?}");
}

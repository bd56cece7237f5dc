use super::*;

/// 14 July 2026, 07:31:40 UTC.
const MOMENT_S: i64 = 1_784_014_300;

fn placed_ms(lines: &[&str]) -> Vec<i64> {
    let stamps: Vec<_> = lines.iter().map(|line| find(line).expect(line).stamp).collect();
    let mut calendar = Calendar::for_stamps(stamps.iter().copied());
    stamps.into_iter().map(|stamp| calendar.place(stamp) / 1_000_000).collect()
}

#[test]
fn every_spelling_of_one_moment_is_that_moment() {
    for line in [
        "Tue Jul 14 07:31:40 UTC 2026",
        "Tue Jul 14 09:31:40 CEST 2026",
        "Tue Jul 14 03:31:40 AM EDT 2026",
        "Tue 14 Jul 2026 04:31:40 PM JST",
        "Tue Jul 14 12:31:40 AM PDT 2026",
        "Tue Jul 14 04:31:40 -03 2026",
        "Tue, 14 Jul 2026 13:01:40 +0530",
        "Di 14. Jul 09:31:40 CEST 2026",
        "mar. 14 juil. 2026 09:31:40 CEST",
        "mar 14 jul 2026 09:31:40 CEST",
        "Вт 14 июл 2026 10:31:40 MSK",
        "2026年  7月 14日 火曜日 16:31:40 JST",
        "2026年 07月 14日 星期二 07:31:40 CST",
        "2026. 07. 14. (화) 16:31:40 KST",
        "2026年7月14日 16時31分40秒 JST",
        "ti 14.7.2026 10.31.40 +0300",
        "2026-07-14T09:31:40+02:00",
        "2026-07-14T07:31:40.000000000Z",
        "2026-07-14 07:31:40,000",
        "2026/07/14 07:31:40",
        "2026-07-14_07-31-40",
        "07/14/26 07:31:40",
        "14/07/2026 07:31:40",
        "20260714T073140Z",
        "20260714073140",
        "logs/ss-20260714-073140.txt:",
        "[14/Jul/2026:09:31:40 +0200]",
        "1784014300",
        "ss.log:12:1784014300.0",
        "12:2026-07-14 07:31:40",
        "1784014300000",
        "Time: 1784014300.000000000",
        "Every 2.0s: ss -tn dst 10.1.2.3:2020      web-12: Tue Jul 14 07:31:40 2026",
    ] {
        assert_eq!(placed_ms(&[line]), [MOMENT_S * 1000], "{line}");
    }
}

#[test]
fn addresses_and_counters_are_no_stamps() {
    for line in ["link/ether 00:00:5e:00:53:01", "00:11:22:33:44:55", "192.0.2.10:22", "10.11.12.13", "4294966016"] {
        assert!(find(line).is_none(), "{line}");
    }
}

#[test]
fn midnight_and_new_year_roll_over() {
    for pair in [
        ["23:59:59.5", "00:00:00.5"],
        ["Dec 31 23:59:59 host ss[2026]:", "Jan  1 00:00:00 host ss[2026]:"],
        ["Feb 28 23:59:59", "Feb 29 00:00:00"],
        ["07/12/2026 23:59:59", "07/13/2026 00:00:00"],
    ] {
        let placed = placed_ms(&pair);
        assert_eq!(placed[1] - placed[0], 1000, "{pair:?}");
    }
}

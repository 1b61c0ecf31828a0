// Campaign files. No VM is made here: the guest tests do that.
#include "tests/support/support.h"
#include "tools/hypercalls/campaign.h"

using namespace coreshield;
using namespace coreshield::hypercalls;

class CampaignTest : public QObject {
    Q_OBJECT

    static constexpr const char* example =
        "version 1\n# A comment.\npoll-irq repeat=10000\nsched-yield 0x10 2 repeat=3 "
        "delay=50us\n77\n";

private Q_SLOTS:
    void version1AsPeopleSaveIt() {
        for (const char* text : {example,
                                 "\xef\xbb\xbfVersion 1\r\n\r\nPOLL_IRQ\trepeat = 10000 # Why "
                                 "not.\r\n  11 0X10 02 Delay=0.05ms repeat= 3\r\n0x4d",
                                 "version=1\r1 repeat=10000\r11 16 2 delay=50us repeat=3\r77\r"}) {
            const Campaign campaign = Campaign::parse(text, "file");
            QCOMPARE(campaign.callCount(), 10'004U);
            QCOMPARE(campaign.delayNs(), 150'000U);
            QCOMPARE(campaign.calls.at(0).name() + campaign.calls.at(1).name() +
                         campaign.calls.at(2).name(),
                     "poll-irqsched-yield77");
            QVERIFY(campaign.calls.at(1).arguments == (std::array<std::uint64_t, 4>{16, 2}));
        }
    }

    void aMistakeIsRefusedWithItsLine() {
        for (const auto& [line, words] : {std::pair("pol-irq", "no call \"pol-irq\""),
                                          {"1 repeat=0", "1 to 4000000"},
                                          {"1 repeat=1e3", "1e3"},
                                          {"1 delay=5", "its unit"},
                                          {"1 delay=61s", "up to 60s"},
                                          {"1 1 2 3 4 5", "\"5\" is not understood"},
                                          {"1 -1", "\"-1\""},
                                          {"1 0x", "\"0x\""},
                                          {"1 repeat=1 repeat=2", "twice"},
                                          {"1 times=2", "no setting"},
                                          {"1 repeat=4000000", "at most 4,000,000"},
                                          {"\x1b", "\\x1b"}}) {
            const QString error = errorOf(
                [text = line] { Campaign::parse(std::string("version 1\n\n1\n") + text, "file"); });
            QVERIFY2(error.startsWith("file, line 4: ") && error.contains(words),
                     qPrintable(error));
        }
        using namespace std::string_literals;
        for (const auto& each : {std::pair("poll-irq"s, "line 1: A campaign begins"),
                                 {"version 2\n1", "newer"},
                                 {"version 1", "has no call"},
                                 {"\xff\xfev\0"s, "UTF-16"},
                                 {std::string(70'000, '#'), "64 KiB"}}) {
            QVERIFY2(errorOf([&] { Campaign::parse(each.first, "file"); }).contains(each.second),
                     each.second);
        }
    }

    void damageGivesAnErrorOrStaysWithinTheLimits() {
        Dice dice;
        for (int round = 0; round < 5000; ++round) {
            const auto parsed =
                attempt([&] { return Campaign::parse(dice.damaged(example), "file"); });
            if (const Error* error = parsed.error()) {
                QVERIFY2(error->kind() == ErrorKind::InvalidArgument &&
                             QString(error->what()).startsWith("file"),
                         error->what());
            } else {
                QVERIFY(parsed.value().callCount() > 0 &&
                        parsed.value().callCount() <= Campaign::maxCalls);
            }
        }
    }
};

QTEST_GUILESS_MAIN(CampaignTest)
#include "tst_campaign.moc"

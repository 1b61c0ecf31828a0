#include "base/text.h"
#include "tests/support/support.h"

#include <QStringDecoder>

using namespace coreshield;

class TextTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void printableKeepsTextAndEscapesTheRest() {
        QCOMPARE(printable("kworker/3:1 <b>é日本🙂"), "kworker/3:1 <b>é日本🙂");
        QCOMPARE(printable("a\n\x1b[0m\x7f"), R"(a\x0a\x1b[0m\x7f)");
        QCOMPARE(printable("half\xe2\x82"), R"(half\xe2\x82)");
        QCOMPARE(printable("\xc0\xaf\xed\xa0\x80"),
                 R"(\xc0\xaf\xed\xa0\x80)"); // Overlong; surrogate.
        QCOMPARE(printable("\xc2\x9b\xef\xbf\xbf"),
                 R"(\xc2\x9b\xef\xbf\xbf)");                    // CSI; non-character.
        QCOMPARE(printable("\xe2\x80\x8f"), R"(\xe2\x80\x8f)"); // Right-to-left mark.
        QCOMPARE(printable("abcdef", 4), "abcd…");
    }

    void anyBytesBecomeValidUtf8WithoutControls() {
        Dice dice;
        for (int round = 0; round < 5000; ++round) {
            const std::string text = printable(dice.text({}, 16));
            QStringDecoder decoder(QStringDecoder::Utf8, QStringDecoder::Flag::Stateless);
            const QString decoded = decoder(QByteArray::fromStdString(text));
            QVERIFY(!decoder.hasError());
            QVERIFY(std::ranges::none_of(
                decoded, [](QChar each) { return each.category() == QChar::Other_Control; }));
            QCOMPARE(printable(text), text);
        }
    }

    void figuresReadWell() {
        QCOMPARE(formatDuration(999), "999 ns");
        QCOMPARE(formatDuration(12'340), "12.3 µs");
        QCOMPARE(formatDuration(999'600), "1.00 ms");
        QCOMPARE(formatDuration(7'200'000'000'000), "7200 s");
        QCOMPARE(formatCount(999), "999");
        QCOMPARE(formatCount(1'234'567), "1,234,567");
        QCOMPARE(formatRate(0), "0");
        QCOMPARE(formatRate(0.001), "<0.1");
        QCOMPARE(formatRate(0.06), "0.1");
        QCOMPARE(formatRate(9.96), "10");
        QCOMPARE(formatShare(0.999999), "99.99%");
        QCOMPARE(formatShare(1), "100.00%");
        QCOMPARE(formatShare(1e-7), "<0.01%");
    }
};

QTEST_GUILESS_MAIN(TextTest)
#include "tst_text.moc"

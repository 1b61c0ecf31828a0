#include "tests/fuzz/parsers.h"

#include <QTest>
#include <random>

using namespace coreshield;

class FuzzTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    /// Or the fuzzer would start from nothing.
    void seedsAreGoodInput() {
        for (const fuzz::Parser* parser : fuzz::allParsers()) {
            for (const std::string& seed : parser->seeds()) {
                QVERIFY2(fuzz::feed(*parser, seed), parser->name);
            }
        }
    }

    /// A broken promise aborts.
    void damagedSeedsAreReadOrRefused() {
        std::mt19937 dice(1); // NOLINT(cert-msc32-c,cert-msc51-cpp)
        for (const fuzz::Parser* parser : fuzz::allParsers()) {
            const auto seeds = parser->seeds();
            int accepted = 0;
            for (int round = 0; round < 300; ++round) {
                std::string input = seeds[dice() % seeds.size()];
                for (auto edits = 1 + (dice() % 3); edits > 0; --edits) {
                    input.replace(dice() % (input.size() + 1), dice() % 2, dice() % 2,
                                  static_cast<char>(dice()));
                }
                accepted += fuzz::feed(*parser, input) ? 1 : 0;
            }
            QVERIFY2(accepted > 0, parser->name);
        }
    }
};

QTEST_APPLESS_MAIN(FuzzTest)
#include "tst_fuzz.moc"

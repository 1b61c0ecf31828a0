#include "helper/service/refusal_budget.h"

#include <QTest>

using namespace coreshield;

class RefusalBudgetTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void allowsABurstAndThenARate() {
        RefusalBudget budget;
        const auto spend = [&](Uid uid, std::chrono::seconds time) {
            const RefusalBudget::Clock::time_point now(time);
            int count = 0;
            for (; !budget.isSpent(uid, now); ++count) {
                budget.charge(uid, now);
            }
            return count;
        };
        QCOMPARE(spend(1000, std::chrono::seconds(1)), 100);
        QCOMPARE(spend(1001, std::chrono::seconds(1)), 100);
        QCOMPARE(spend(1000, std::chrono::seconds(3)), 10);
        QCOMPARE(spend(1000, std::chrono::hours(1)), 100);
    }
};

QTEST_APPLESS_MAIN(RefusalBudgetTest)
#include "tst_refusal_budget.moc"

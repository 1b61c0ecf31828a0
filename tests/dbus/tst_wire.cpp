// The types that cross the bus, which other programs rely on.
#include "dbus/wire.h"
#include "model/sample.h"
#include "tests/support/support.h"

using namespace coreshield;

class WireTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void rowSignaturesAreFixed() {
        QCOMPARE(wire::signature<TaskUsage>(), "(uuusbbttt)");
        QCOMPARE(wire::signature<InterruptUsage>(), "(sstt)");
    }
};

QTEST_GUILESS_MAIN(WireTest)
#include "tst_wire.moc"

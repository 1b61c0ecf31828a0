<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE TS>
<TS version="2.1" language="en_US">
<context>
    <name>ProtectionSummary</name>
    <message numerus="yes">
        <source>Moved %n IRQ(s) to other CPUs.</source>
        <translation>
            <numerusform>Moved %n IRQ to other CPUs.</numerusform>
            <numerusform>Moved %n IRQs to other CPUs.</numerusform>
        </translation>
    </message>
    <message numerus="yes">
        <source>Move %n IRQ(s) from %1 to %2.</source>
        <translation>
            <numerusform>Move %n IRQ from %1 to %2.</numerusform>
            <numerusform>Move %n IRQs from %1 to %2.</numerusform>
        </translation>
    </message>
</context>
<context>
    <name>coreshield::OverviewPage</name>
    <message numerus="yes">
        <source>%n CPU(s)</source>
        <translation>
            <numerusform>%n CPU</numerusform>
            <numerusform>%n CPUs</numerusform>
        </translation>
    </message>
    <message numerus="yes">
        <source>%n core(s)</source>
        <translation>
            <numerusform>%n core</numerusform>
            <numerusform>%n cores</numerusform>
        </translation>
    </message>
</context>
</TS>

#pragma once

#include <QWidget>

class QComboBox;
class QLabel;
class QPushButton;

namespace coreshield {

class Actions;
class Session;
class StatePill;

/// Above every page: the selected CPUs, their state as the kernel has it, and the button that
/// changes it.
class HeaderBar : public QWidget {
    Q_OBJECT

public:
    HeaderBar(Session& session, Actions& actions);

Q_SIGNALS:
    /// Empty once the typed list is good.
    void failed(const QString& explanation);

private:
    void listCpus();
    void readCpus();
    void showCpus();
    void refresh();

    Session& session_;
    QLabel* caption_;
    QComboBox* cpus_;
    StatePill* state_;
    QLabel* explanation_;
    QPushButton* preview_;
    QPushButton* other_;
    QPushButton* button_;
};

} // namespace coreshield

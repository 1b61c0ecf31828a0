#pragma once

#include "gui/session/session.h"

#include <QWidget>

class QCheckBox;
class QComboBox;
class QLabel;
class QLineEdit;
class QPushButton;

namespace coreshield {

/// Says whether the session traces, or why not, and has the switches for it.
class TraceControls : public QWidget {
    Q_OBJECT

public:
    explicit TraceControls(Session& session);

private:
    void request(Prompt prompt);
    void readDeadline();
    void refresh();
    QString stateText() const;

    Session& session_;
    QLabel* state_;
    QLineEdit* deadline_;
    QCheckBox* stacks_;
    QCheckBox* starts_;
    QComboBox* threshold_;
    QPushButton* switch_;
    std::optional<std::uint64_t> deadlineNs_;
    bool isMistyped_ = false;
    bool isWanted_ = true;
    bool isWaiting_ = false;
    bool wasAsked_ = false; // By a click, and so a refusal is news.
};

} // namespace coreshield

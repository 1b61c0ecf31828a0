#pragma once

#include "gui/session/session.h"

#include <QWidget>

class QCheckBox;
class QComboBox;
class QLabel;
class QPushButton;

namespace coreshield {

/// Says whether the session traces, or why not, and has the switches for it.
class TraceControls : public QWidget {
    Q_OBJECT

public:
    explicit TraceControls(Session& session);

private:
    void request(Prompt prompt);
    void refresh();
    QString stateText() const;

    Session& session_;
    QLabel* state_;
    QCheckBox* starts_;
    QComboBox* threshold_;
    QPushButton* switch_;
    bool isWanted_ = true;
    bool isWaiting_ = false;
    bool wasAsked_ = false; // By a click, and so a refusal is news.
};

} // namespace coreshield

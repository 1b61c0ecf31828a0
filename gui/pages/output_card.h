#pragma once

#include "gui/widgets/card.h"

class QPlainTextEdit;

namespace coreshield {

class LaunchedProgram;

/// The output and the end of the program that the window started last. Hidden until there is one.
class OutputCard : public Card {
    Q_OBJECT

public:
    OutputCard();

    void setProgram(const LaunchedProgram& program);

private:
    QLabel* state_;
    QPlainTextEdit* text_;
};

} // namespace coreshield

from steelviz.ui.panel import Panel


class FindingsPanel(Panel):
    pass

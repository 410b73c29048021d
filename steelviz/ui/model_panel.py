from steelviz.ui.panel import Panel


class ModelPanel(Panel):
    pass

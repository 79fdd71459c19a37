"""fewlabel inside other tools: scikit-learn, notebooks and Label Studio."""

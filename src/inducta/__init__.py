"""Find the structure behind raw data, and say how sure you are."""

lazy from inducta.acquisition.overhypotheses import Overhypotheses, learn_overhypotheses
lazy from inducta.acquisition.parameter_setting import ParameterSetting, learn_parameters
lazy from inducta.acquisition.phonology import Phonology, learn_phonology
lazy from inducta.acquisition.predicability import Predicability, learn_predicability
lazy from inducta.adaptor.adapt import adapt, adapt_stream
lazy from inducta.adaptor.grammar import AdaptorGrammar
lazy from inducta.adaptor.inference.options import Inference
lazy from inducta.adaptor.model import Adaptation, AdaptorModel
lazy from inducta.adaptor.segmentation.morphemes import (
    MorphAnalyser,
    Morphology,
    morph_grammar,
    morphs,
)
lazy from inducta.adaptor.segmentation.words import Segmentation, Segmenter, segment, word_grammar
lazy from inducta.concepts.forms.discovery import discover_form
lazy from inducta.concepts.forms.embedding import learn_space
lazy from inducta.concepts.forms.productions import define_form
lazy from inducta.concepts.forms.ranking import FormRanking
lazy from inducta.concepts.forms.reader import read_structure
lazy from inducta.concepts.forms.scoring import score_structure
lazy from inducta.concepts.forms.structure import Structure
lazy from inducta.concepts.property_induction.generalize import generalize
lazy from inducta.concepts.property_induction.result import Generalization
lazy from inducta.core.errors import InductaError
lazy from inducta.core.protocols import LanguageModel
lazy from inducta.core.result import Result
lazy from inducta.core.version import __version__
lazy from inducta.data.corpora.corpus import Corpus
lazy from inducta.data.corpora.tree import Tree
lazy from inducta.data.datasets import download_data, list_data
lazy from inducta.data.minimal_pairs import read_items
lazy from inducta.data.reading import read_corpus
lazy from inducta.data.tables.reader import read_table
lazy from inducta.data.tables.table import Table
lazy from inducta.evaluation.brackets import score_brackets
lazy from inducta.evaluation.judging.accuracy import Judgement
lazy from inducta.evaluation.judging.curves import LearningCurves
lazy from inducta.evaluation.judging.ratings import RatingJudgement
lazy from inducta.evaluation.learning_curves import compute_learning_curves
lazy from inducta.evaluation.minimal_pairs import judge
lazy from inducta.evaluation.segmentation import score_morphs, score_segmentation
lazy from inducta.evaluation.surprisal import Scores, score
lazy from inducta.grammar.estimation import Fit, fit
lazy from inducta.grammar.grammar import Grammar
lazy from inducta.grammar.incremental_parser import parse_incrementally
lazy from inducta.grammar.rules import Rule, Terminal
lazy from inducta.grammar.smoothing import smoothed
lazy from inducta.induction.comparison.batch import ComparisonTable, compare_corpora
lazy from inducta.induction.comparison.compare import compare
lazy from inducta.induction.comparison.result import Comparison
lazy from inducta.induction.induce import induce
lazy from inducta.induction.posterior.sampling import sample_grammars
lazy from inducta.induction.result import Induction
lazy from inducta.induction.scores.bayesian import Score
lazy from inducta.induction.search.rescoring import Contender
lazy from inducta.language_models.hmm import Hmm
lazy from inducta.language_models.hmm_gibbs import train_hmm
lazy from inducta.language_models.ngram import NGram, train_ngram
lazy from inducta.model_registry import load
lazy from inducta.networks.analysis import (
    class_predictions,
    hidden_paths,
    novel_word_vector,
    word_vectors,
)
lazy from inducta.networks.cells import Cell
lazy from inducta.networks.comprehension.gestalt import Gestalt, train_gestalt
lazy from inducta.networks.comprehension.meaning_reader import read_meanings
lazy from inducta.networks.comprehension.question_answering import Answerer, train_questions
lazy from inducta.networks.comprehension.rohde import MessageNetwork
lazy from inducta.networks.comprehension.rohde_training import train_rohde
lazy from inducta.networks.comprehension.scenes import read_exchanges
lazy from inducta.networks.prediction.model import Predictor
lazy from inducta.networks.prediction.stacked_training import train_lstm, train_transformer
lazy from inducta.networks.prediction.training import train_predictor
lazy from inducta.networks.worlds.sampling import sample_world
lazy from inducta.report.figure_export import figures, save_figures
lazy from inducta.report.render import write_report
lazy from inducta.stats.mcmc_diagnostics import SamplerDiagnostics
lazy from inducta.stats.pitman_yor import ChineseRestaurant, PitmanYor
lazy from inducta.studies import list_studies, run_study
lazy from inducta.studies.frame import StudyResult

__all__ = [
    "Adaptation",
    "AdaptorGrammar",
    "AdaptorModel",
    "Answerer",
    "Cell",
    "ChineseRestaurant",
    "Comparison",
    "ComparisonTable",
    "Contender",
    "Corpus",
    "Fit",
    "FormRanking",
    "Generalization",
    "Gestalt",
    "Grammar",
    "Hmm",
    "InductaError",
    "Induction",
    "Inference",
    "Judgement",
    "LanguageModel",
    "LearningCurves",
    "MessageNetwork",
    "MorphAnalyser",
    "Morphology",
    "NGram",
    "Overhypotheses",
    "ParameterSetting",
    "Phonology",
    "PitmanYor",
    "Predicability",
    "Predictor",
    "RatingJudgement",
    "Result",
    "Rule",
    "SamplerDiagnostics",
    "Score",
    "Scores",
    "Segmentation",
    "Segmenter",
    "Structure",
    "StudyResult",
    "Table",
    "Terminal",
    "Tree",
    "__version__",
    "adapt",
    "adapt_stream",
    "class_predictions",
    "compare",
    "compare_corpora",
    "compute_learning_curves",
    "define_form",
    "discover_form",
    "download_data",
    "figures",
    "fit",
    "generalize",
    "hidden_paths",
    "induce",
    "judge",
    "learn_overhypotheses",
    "learn_parameters",
    "learn_phonology",
    "learn_predicability",
    "learn_space",
    "list_data",
    "list_studies",
    "load",
    "morph_grammar",
    "morphs",
    "novel_word_vector",
    "parse_incrementally",
    "read_corpus",
    "read_exchanges",
    "read_items",
    "read_meanings",
    "read_structure",
    "read_table",
    "run_study",
    "sample_grammars",
    "sample_world",
    "save_figures",
    "score",
    "score_brackets",
    "score_morphs",
    "score_segmentation",
    "score_structure",
    "segment",
    "smoothed",
    "train_gestalt",
    "train_hmm",
    "train_lstm",
    "train_ngram",
    "train_predictor",
    "train_questions",
    "train_rohde",
    "train_transformer",
    "word_grammar",
    "word_vectors",
    "write_report",
]

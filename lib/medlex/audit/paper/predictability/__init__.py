"""Padhee et al.'s first question: can a classifier tell the patient's gender or age from the masked stem?"""

{-# LANGUAGE OverloadedStrings #-}

-- | Converts a long Markdown document to HTML again and again, until stdin ends.
-- Prints "READY", and the length and a checksum of each result.
module Main (main) where

import Control.Concurrent
import Control.Monad
import qualified Data.Text as T
import System.IO
import Text.Pandoc

section :: Int -> T.Text
section i =
  T.unlines
    [ "## Section " <> T.pack (show i)
    , "\nSome *emphasis*, a [link](#top), `code` and $x^2$.^[A note.]\n"
    , "- one\n- two\n    1. nested\n"
    , "| a | b |\n|---|---|\n| 1 | 2 |\n"
    , "```haskell\nmain = print (sum [1 .. 10])\n```\n"
    ]

convert :: T.Text -> IO ()
convert source = do
  html <- runIOorExplode (readMarkdown def {readerExtensions = pandocExtensions} source >>= writeHtml5String def)
  print (T.length html, T.foldl' (\hash c -> hash * 31 + fromEnum c) 0 html)

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  ended <- newEmptyMVar
  _ <- forkIO (isEOF >>= putMVar ended)
  putStrLn "READY"
  let loop = convert (T.concat (map section [1 .. 400])) >> isEmptyMVar ended >>= (`when` loop)
  loop
